import assert from "node:assert/strict";
import { hash, randomBytes } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { MiB } from "@toolyard/settings";
import { zipSync } from "fflate";
import { temporaryFolder } from "../../tests/support/stack.ts";
import { complete, fenced, outputOf, toolServer } from "../server.ts";
import { uploadTool } from "../tools.ts";
import { toolyardRun } from "./command-line.ts";
import type { GrowthCase } from "./growth.ts";
import { pinnedTools } from "./pinned-tools.ts";

const blocks: GrowthCase = {
  name: "blocks",
  size: 5,
  async prepare({ size, start }) {
    const stack = await start();
    const numbers = Array.from({ length: size }, (_, number) => number);
    const message = numbers.map((number) => fenced(`print(${number})`)).join("\n");
    return { "run blocks": async () => assert.equal(await outputOf(stack, message), `${numbers.join("\n")}\n`) };
  },
};

const output: GrowthCase = {
  name: "output in MiB",
  size: 0.4,
  async prepare({ size, start }) {
    const stack = await start();
    const line = "x".repeat(63);
    const lines = Math.floor((size * MiB) / (line.length + 1));
    const expected = `${line}\n`.repeat(lines);
    const code = `for _ in range(${lines}):\n    print("${line}")`;
    const check = (printed: string): void => assert.ok(printed === expected, "The output is not what was printed.");
    return {
      "print lines": async () => check(await toolServer(stack).run(code)),
      "with toolyard run": async () => check(await toolyardRun(stack, code)),
    };
  },
};

const files: GrowthCase = {
  name: "files",
  size: 100,
  async prepare({ size, start, resources }) {
    const stack = await start();
    const code = `for n in range(${size}):\n    with open(f"{n}.txt", "w") as file:\n        file.write(f"{n:1000}")`;
    const outputs = resources.use(await temporaryFolder()).path;
    let runs = 0;
    async function makeAndSave(): Promise<void> {
      const folder = join(outputs, String(runs++));
      await toolyardRun(stack, code, ["--output", folder]);
      assert.equal((await readdir(folder)).length, size);
      assert.equal(await readFile(join(folder, `${size - 1}.txt`), "utf8"), String(size - 1).padStart(1000));
    }
    return {
      "make files": async () => assert.equal((await complete(stack, fenced(code))).usage.file_ids_names.length, size),
      "make and save them with toolyard run": makeAndSave,
    };
  },
};

const ZIPPED_TOOL = `import hashlib, pathlib
def digest():
    return hashlib.sha256(pathlib.Path(__file__).with_name("data.bin").read_bytes()).hexdigest()
`;

const zip: GrowthCase = {
  name: "ZIP in MB",
  size: 2,
  async prepare({ size, start }) {
    const stack = await start();
    // Random, so that nothing on the way can compress it.
    const data = randomBytes(size * 1e6);
    const expected = `${hash("sha256", data)}\n`;
    let uploads = 0;
    const name = (): string => `zipped_${uploads}`;
    async function upload(): Promise<void> {
      uploads++;
      const source = Buffer.from(ZIPPED_TOOL.replace("def digest", `def ${name()}`));
      await uploadTool(
        stack,
        new File([zipSync({ [`${name()}.py`]: source, "data.bin": data }, { level: 0 })], `${name()}.zip`),
      );
    }
    async function call(): Promise<void> {
      const block = `# tool: ${name()}\nfrom ${name()} import ${name()}\nprint(${name()}())`;
      assert.equal(await outputOf(stack, fenced(block)), expected);
    }
    return { "zip and upload": upload, "its first call": call, "its second call": call };
  },
};

export const GROWTH_CASES: GrowthCase[] = [blocks, output, files, zip, pinnedTools];
