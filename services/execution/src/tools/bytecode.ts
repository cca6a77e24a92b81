import { readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { buffer } from "node:stream/consumers";
import { MiB } from "@toolyard/settings";
import { PYTHON_VERSION } from "../environments/default-environment.ts";
import type { Templates } from "../templates/templates.ts";

const SCRIPT = readFileSync(join(import.meta.dirname, "../../guest/compile_files.py"));
const LIMITS = { files: 10_000, file_bytes: 16 * MiB, total_bytes: 64 * MiB };
const TIMEOUT_MS = 60_000;

type Files = Map<string, Buffer>;

/**
 * Bytecode for tools' code, so that a call does not compile it again.
 * It is made in a sandbox of its own and never taken from a call, which could poison the calls after it.
 */
export class Bytecode {
  readonly #templates: Templates;
  readonly #compiled = new WeakMap<object, Files | "wanted" | "compiling">();

  constructor(templates: Templates) {
    this.#templates = templates;
  }

  /** What is ready for this code, by absolute path. The second use starts compiling it in the background. */
  for(code: object, files: Files): Files {
    const known = this.#compiled.get(code);
    if (typeof known === "object") return known;
    this.#compiled.set(code, known ? "compiling" : "wanted");
    if (known === "wanted") {
      this.#compile(files).then(
        (compiled) => this.#compiled.set(code, compiled),
        () => this.#compiled.delete(code),
      );
    }
    return new Map();
  }

  async #compile(files: Files): Promise<Files> {
    const sources = [...files].filter(([path]) => path.endsWith(".py"));
    using sandbox = await this.#templates.take([]);
    for (const [path, content] of sources) sandbox.write(path, content);
    const script = "/tmp/.compile.py";
    sandbox.write(script, SCRIPT);
    const stdin = JSON.stringify(sources.map(([path]) => path));
    await sandbox.run({ program: "python", script, searchPath: [], stdin, timeoutMs: TIMEOUT_MS, onOutput: () => {} });
    const compiled: Files = new Map();
    const isWhole = await sandbox.collect(LIMITS, async ({ path: place }, content) => {
      const { dir, name } = posix.parse(sources[Number(place)]?.[0] ?? "");
      const bytes = await buffer(content);
      if (name) compiled.set(`${dir}/__pycache__/${name}.cpython-${PYTHON_VERSION.replace(".", "")}.pyc`, bytes);
    });
    return isWhole ? compiled : new Map();
  }
}
