import { createApi } from "@toolyard/client";
import { expect, test } from "vitest";
import { readLocalTool } from "../../apps/cli/src/tools/manifest.ts";
import { push } from "../../apps/cli/src/tools/push.ts";
import { sharedStack, TOOLS, typedSource, until, zipOf } from "../support/index.ts";
import { newShell } from "./shell.ts";

test.concurrent("a typed tool goes from init to push, publish, call and rollback", async (context) => {
  const shell = await newShell(context);
  await shell.succeeds("tools init greet");
  expect(await shell.json("tools push greet")).toMatchObject([{ changed: true, revision: 1, live_version: null }]);
  expect(await shell.json("tools publish greet")).toMatchObject([{ changed: false, revision: 1, live_version: 1 }]);
  await shell.write({ "greet/greet.py": (await shell.read("greet/greet.py")).replace("Hello", "Welcome") });
  expect(await shell.succeeds("tools publish greet")).toBe("greet: version 2 is now live\n");
  expect(await shell.succeeds("tools rollback greet")).toBe("greet: version 1 is now live\n");
  expect(await shell.json('tools call greet --input {"name":"Bo"}')).toMatchObject({
    output: { greeting: "Hello, Bo" },
  });
  expect(await shell.succeeds("tools list")).toMatch(/^greet +typed +1 +2 /m);
  expect(await shell.fails("tools rollback greet")).toContain("no version before");
});

test.concurrent("a general tool is published and run, and a push alone never goes live", async (context) => {
  const shell = await newShell(context);
  await shell.author.addSecret("TOKEN", "not-for-logs");
  await shell.succeeds("tools init hail --type general");
  const starter = await shell.read("hail/tool.yaml");
  const manifest = `${starter.replace("secrets: []", "secrets: [TOKEN]")}prompt: |\n  Use it.\n  Often.\n`;
  await shell.write({ "hail/tool.yaml": manifest, "use.py": "from hail import hail\nprint(hail('Bo'))" });
  expect(await shell.json("tools publish hail")).toMatchObject([{ test: { output: "Hello, Ada\n" }, live_version: 1 }]);
  expect(await shell.succeeds("run use.py --tool hail")).toBe("Hello, Bo\n");
  expect(await shell.fails("tools call hail")).toContain("toolyard run FILE --tool hail");
  expect(await shell.succeeds("tools push hail")).toBe("hail: unchanged\n");

  await shell.write({ "hail/tool.yaml": `${manifest}secret_aliases: {OTHER: TOKEN}\n` });
  expect(await shell.json("tools push hail")).toMatchObject([{ changed: true, live_version: 1 }]);
  await shell.write({ "hail/tool.yaml": "name: hail\ntype: general\n" });
  await shell.succeeds("tools push hail");
  expect((await shell.author.get(`${TOOLS}/hail`)).body).toMatchObject({
    description: "",
    declared_secrets: [],
    secret_aliases: {},
    system_prompt: "Use it.\nOften.\n",
    latest_version: 1,
  });
});

test.concurrent("pull then push changes nothing, and numbers keep every digit", async (context) => {
  const shell = await newShell(context);
  const source = typedSource({ input: "a: int\nb: Any", body: "return Output(value=[input.a, input.b])" });
  const lines = ["\uFEFFname: exact", "type: typed", "pins:", "argument_defaults: {b: [9007199254740995, 1.0]}"];
  const manifest = [...lines, "sample_input: {a: 9007199254740993}"].join("\r\n");
  await shell.write({ "a/exact.py": source, "a/tool.yaml": manifest });
  expect((await shell.succeeds("tools test a")).replace(/\s/g, "")).toContain(
    "[9007199254740993,[9007199254740995,1.0]]",
  );
  await shell.author.upload("packed.zip", zipOf({ "packed.py": "def packed(): pass" }), { system_prompt: "a\nb " });

  await Promise.all([shell.succeeds("tools pull exact a --force"), shell.succeeds("tools pull packed")]);
  expect(await shell.read("a/tool.yaml")).toContain("a: 9007199254740993");
  expect(await shell.succeeds("tools push a packed")).toBe("exact: unchanged\npacked: unchanged\n");
  expect(await shell.fails("tools pull exact a")).toContain("--force");
});

test.concurrent.for([
  ["an unknown field", "pinns: []", typedSource(), "has no field pinns"],
  ["a number that YAML would change", "sample_input: {zip: 01234}", typedSource(), "line 3: write 01234"],
  ["a failed build", "", "def handler(:", "line 1"],
  ["a failed test", "", typedSource({ body: "raise ValueError('no stock')" }), "no stock"],
  ["a failed gate", "argument_defaults: {typo: 1}", typedSource(), "names that Input lacks: typo"],
])("%s stops a publish, with the reason", async ([, field, source, reason], context) => {
  const shell = await newShell(context);
  await shell.write({ "tool.yaml": `name: bad\ntype: typed\n${field}`, "bad.py": source });
  expect(await shell.fails("tools publish")).toContain(reason);
  expect((await shell.author.get(TOOLS)).body.filter((tool) => tool.live_version)).toEqual([]);
});

test.concurrent("a push of a general tool leaves an edit that lands while it runs", async (context) => {
  const shell = await newShell(context);
  await shell.author.upload("hail.py", "def hail(): pass");
  await shell.write({ "hail/tool.yaml": "name: hail\ntype: general\n", "hail/hail.py": "def hail(): return 1" });
  const api = createApi({ key: shell.author.key, baseUrl: sharedStack().urls.agent });
  api.use({
    async onRequest({ request }) {
      if (request.url.endsWith("/upload")) await shell.author.patch(`${TOOLS}/hail`, { system_prompt: "Theirs." });
    },
  });
  await expect(push(api, await readLocalTool(shell.path("hail")))).rejects.toThrow("someone has edited it");
  expect((await shell.author.get(`${TOOLS}/hail`)).body.system_prompt).toBe("Theirs.");
});

test.concurrent("publish puts live only the draft that it has tested", async (context) => {
  const shell = await newShell(context);
  await shell.write({
    "hail/tool.yaml": "name: hail\ntype: general\nprompt: Use it.\nsample_input: {}\n",
    "hail/hail.py": "import time\ndef hail():\n    print('under test')\n    time.sleep(2)\n",
  });
  const { child, written, ended } = shell.start("tools publish hail");
  await until(() => written.stderr.includes("under test"));
  child.kill("SIGSTOP");
  await shell.author
    .upload("hail.py", "def hail(): 1 / 0", { replace: true, publish: false })
    .finally(() => child.kill("SIGCONT"));
  expect(await ended).toMatchObject({ code: 1, stderr: expect.stringContaining("someone has edited it") });
  expect((await shell.author.get(`${TOOLS}/hail`)).body.live_version).toBeNull();
});
