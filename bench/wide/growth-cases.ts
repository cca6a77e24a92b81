import assert from "node:assert/strict";
import { hash, randomBytes } from "node:crypto";
import { MiB } from "@toolyard/settings";
import { zipSync } from "fflate";
import { complete, fenced, outputOf, toolServer } from "../server.ts";
import { uploadTool } from "../tools.ts";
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
    const { run } = toolServer(await start());
    const line = "x".repeat(63);
    const lines = Math.floor((size * MiB) / (line.length + 1));
    const expected = `${line}\n`.repeat(lines);
    const code = `for _ in range(${lines}):\n    print("${line}")`;
    return {
      "print lines": async () => assert.ok((await run(code)) === expected, "The output is not what was printed."),
    };
  },
};

const files: GrowthCase = {
  name: "files",
  size: 100,
  async prepare({ size, start }) {
    const stack = await start();
    const block = fenced(
      `for n in range(${size}):\n    with open(f"{n}.txt", "w") as file:\n        file.write(f"{n:1000}")`,
    );
    return { "make files": async () => assert.equal((await complete(stack, block)).usage.file_ids_names.length, size) };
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
