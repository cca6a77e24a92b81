import { expect, test } from "vitest";
import { fenced, runCode } from "../support/index.ts";

test.for([
  ["js", 'console.log(require("node:fs").readFileSync(0, "utf8"))', "in\n"],
  ["JavaScript", 'import { setTimeout } from "node:timers/promises";\nconsole.log(await setTimeout(1, 6 * 7))', "42\n"],
  ["ts", "enum Size { Large = 7 }\nconst n: number = Size.Large;\nconsole.log(n)", "7\n"],
  ["typescript", "// filename: a/b.ts\nconsole.log(<number>1)", "1\n"],
])("%s runs on Node", async ([language, code, expected]) => {
  expect(await runCode(fenced(code, language), { stdin: "in" })).toMatchObject({ output: expected, exitCode: 0 });
});

test("its blocks import each other, and share their files with Python", async () => {
  const message = [
    fenced("// filename: twice.ts\n// execution: false\nexport const twice = (n: number) => 2 * n;", "ts"),
    fenced(
      'import { writeFileSync } from "node:fs";\nimport { twice } from "./twice.ts";\nwriteFileSync("n", String(twice(4)));',
      "ts",
    ),
    fenced("print(open('n').read())"),
  ];
  const { output, files } = await runCode(message.join("\n"));
  expect([output, Object.keys(files)]).toEqual(["8\n", ["n", "twice.ts"]]);
});

test("output is whole after process.exit", async () => {
  expect((await runCode(fenced('console.log("x".repeat(3e5));\nprocess.exit(0);', "js"))).output).toHaveLength(300_001);
});

test("it has the same limits", async () => {
  expect((await runCode(fenced("for (;;);", "js"), { autogen_timeout: 0.5 })).exitCode).toBe(124);
  const { usage } = await runCode(fenced("for (const kept = []; ; ) kept.push(Buffer.alloc(2 ** 27, 1));", "js"));
  expect(usage.blocks[0].limit_hit).toBe("memory");
  expect(await runCode(fenced("throw new Error('no')", "js"))).toMatchObject({
    exitCode: 1,
    output: expect.stringContaining("Error: no"),
  });
});

test("workers and child processes start, also with the block's own options", async () => {
  const code = `const { Worker } = require("node:worker_threads");
const { execArgv, execPath } = process;
process.stdout.write(require("node:child_process").execFileSync(execPath, [...execArgv, "--print", "6 * 7"]));
new Worker("console.log('plain')", { eval: true }).on("exit", () => {
  new Worker("console.log('with options')", { eval: true, execArgv });
});`;
  expect((await runCode(fenced(code, "js"))).output).toBe("42\nplain\nwith options\n");
});

test("Math.random differs from block to block, though each starts from the same snapshot", async () => {
  const draw = async () => (await runCode(fenced("console.log(Math.random())", "js"))).output;
  expect(await draw()).not.toBe(await draw());
});
