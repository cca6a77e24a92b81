import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, test } from "vitest";
import { api, fenced, runCode, sharedStack } from "../support/index.ts";
import { asShown, examplesOf, exampleWith, readPage } from "./markdown.ts";
import { openTerminal } from "./terminal.ts";

/** The JSON in what curl wrote, which may begin with its progress meter. */
const answerIn = (output = "") => JSON.parse(/\{.*\}/.exec(output)?.[0] ?? output);

describe.concurrent("the manual's examples", () => {
  test("the README's request gives the answer that it states", async ({ expect }) => {
    await using terminal = await openTerminal();
    const [output] = await terminal.run(exampleWith("README.md", "/v1/chat/completions").code);
    const stated = /`choices\[0\]\.message\.content` is `(.+?)`/.exec(readPage("README.md"))?.[1];
    expect(answerIn(output).choices[0].message.content.trim()).toBe(stated);
  });

  test.for(["docs/tutorial-typed-tool.md", "docs/tutorial-general-tool.md"])(
    "%s prints what it shows, step by step",
    async (page, { expect }) => {
      await using terminal = await openTerminal();
      const steps = examplesOf(page);
      const outputs = await terminal.run(...steps.map(({ code }) => code));
      expect(steps.filter(({ output }) => output).length).toBeGreaterThan(2);
      for (const [at, { code, output = "" }] of steps.entries()) expect(outputs[at], code).toMatch(asShown(output));
    },
  );

  test("a typed tool goes from draft to call over HTTP", async ({ expect }) => {
    await using terminal = await openTerminal();
    await terminal.write("tax.py", exampleWith("docs/typed-tools.md", "# tax.py").code);
    const { code, output } = exampleWith("docs/typed-tools.md", "/invoke");
    expect((await terminal.run(code))[0]).toMatch(asShown(output));
  });

  test("a general tool goes from file to call", async ({ expect }) => {
    await using terminal = await openTerminal();
    await terminal.run(exampleWith("docs/general-tools.md", "/upload").code);
    const { code, output } = exampleWith("docs/general-tools.md", "# tool:");
    expect((await runCode(fenced(code), { key: terminal.key })).output).toBe(output);
  });

  test("a job is sent over HTTP", async ({ expect }) => {
    await using terminal = await openTerminal();
    const { code, output } = exampleWith("docs/jobs.md", "/v1/executions");
    expect((await terminal.run(code))[0]).toMatch(asShown(output));
  });

  test("the operator makes a key that can run code and no more", async ({ expect }) => {
    await using terminal = await openTerminal();
    const { code } = exampleWith("docs/security.md", "/v1/keys");
    const [, output] = await terminal.run(`ADMIN_KEY=${sharedStack().adminKey}`, code);
    const { key } = answerIn(output);
    expect((await runCode(fenced("print(1)"), { key })).output).toBe("1\n");
    expect((await api(key).get("/v1/keys")).status).toBe(403);
  });

  test("OpenAI's Python client gets a chart, and keeps variables in a container", async ({ expect }) => {
    await using terminal = await openTerminal();
    await terminal.write("sales.csv", "amount\n40\n2\n");
    const chart = exampleWith("docs/tool-server.md", "OpenAI(").code;
    const container = exampleWith("docs/containers.md", "containers.create").code;
    const lines = [`KEY = "${terminal.key}"`, chart, container, "print(reply.choices[0].message.content)"];
    await terminal.write("main.py", lines.join("\n"));
    const [output] = await terminal.run("uv run --quiet --no-project --with openai==3.77.0 python main.py");
    expect(output).toMatch(asShown("drawn 42"));
    expect(await readFile(join(terminal.path, "chart.png"), "latin1")).toMatch(/^.PNG/);
  });
});
