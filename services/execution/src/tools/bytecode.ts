import { readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { buffer } from "node:stream/consumers";
import { PYTHON_VERSION, type Sandboxes } from "@toolyard/sandbox";
import { MiB } from "@toolyard/settings";

const SCRIPT = readFileSync(join(import.meta.dirname, "compile_files.py"));
const COMPILED = { what: "changed_files", maxFiles: 10_000, maxFileBytes: 16 * MiB, maxTotalBytes: 64 * MiB } as const;
const TIMEOUT_MS = 60_000;

type Files = Map<string, Buffer>;

/**
 * Bytecode for tools' code, so that a call does not compile it again.
 * It is made in a sandbox of its own and never taken from a call, which could poison the calls after it.
 */
export class Bytecode {
  readonly #sandboxes: Sandboxes;
  readonly #compiled = new WeakMap<object, Files | "wanted" | "compiling">();

  constructor(sandboxes: Sandboxes) {
    this.#sandboxes = sandboxes;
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
    using sandbox = await this.#sandboxes.open();
    using upload = sandbox.files.upload();
    for (const [path, content] of sources) upload.add(path, content);
    const script = "/tmp/.compile.py";
    upload.add(script, SCRIPT);
    const stdin = JSON.stringify(sources.map(([path]) => path));
    await sandbox.run({ script: { path: script, searchPath: [] } }, { stdin, upload, timeoutMs: TIMEOUT_MS }).ended;
    const compiled: Files = new Map();
    const { kind } = await sandbox.files.collect(COMPILED).read(async ({ path: place }, content) => {
      const { dir, name } = posix.parse(sources[Number(place)]?.[0] ?? "");
      const bytes = await buffer(content);
      if (name) compiled.set(`${dir}/__pycache__/${name}.cpython-${PYTHON_VERSION.replace(".", "")}.pyc`, bytes);
    });
    return kind === "whole" ? compiled : new Map();
  }
}
