import { freePort } from "@toolyard/cli";
import { expect, test } from "vitest";
import { api, SECRETS, sharedStack, spawnToolyard, TOOLYARD, until } from "../support/index.ts";
import { newShell } from "./shell.ts";

test.concurrent("a secret comes from stdin or a hidden prompt, and never from the command line", async (context) => {
  const shell = await newShell(context);
  await shell.succeeds("secrets set REGION --variable", { stdin: "north\n" });
  expect(await shell.json("secrets list")).toMatchObject([{ name: "REGION", value: "north" }]);
  expect(await shell.fails("secrets set REGION", { stdin: "hunter2" })).toContain("is a variable");
  expect(await shell.fails("secrets set TOKEN hunter2")).not.toContain("hunter2");

  const { child, written, ended } = shell.start("secrets set REGION --variable", { onTerminal: true });
  await until(() => written.stdout.includes("Value of REGION"));
  child.stdin.write("south\r");
  expect(await ended).toMatchObject({ code: 0, stdout: expect.not.stringContaining("south") });
  expect((await shell.author.get(`${SECRETS}/REGION`)).body.value).toBe("south");
  expect(await shell.succeeds("secrets delete REGION")).toBe("Deleted REGION\n");
});

test.concurrent("a key is made, lacks a scope, and is revoked", async (context) => {
  const shell = await newShell(context, { scopes: ["admin"] });
  const { id, key } = await shell.json("keys create ci --scopes execute,chat");
  expect(await shell.succeeds("keys list")).toMatch(new RegExp(`^${id} +ci .* execute,chat `, "m"));
  expect(await shell.fails("secrets list", { env: { TOOLYARD_KEY: key } })).toContain('scope "configure"');
  await shell.succeeds(`keys revoke ${id}`);
  expect(await shell.fails("tools list", { env: { TOOLYARD_KEY: key } })).toContain("refused the key in TOOLYARD_KEY");
});

test.concurrent("the local admin key is for loopback alone", async (context) => {
  const shell = await newShell(context);
  const env = { TOOLYARD_KEY: "", TOOLYARD_HOME: sharedStack().home };
  expect(await shell.succeeds("pools list", { env })).toMatch(/^executor-\w+ +default /m);
  // It names this machine too, so a fault here would still send the key nowhere else.
  const url = sharedStack().urls.agent.replace("127.0.0.1", "0.0.0.0");
  expect(await shell.fails(`pools list --url ${url}`, { env })).toContain("Set TOOLYARD_KEY");
});

test.concurrent("executions are listed, shown and cancelled, and their text controls no terminal", async (context) => {
  const shell = await newShell(context);
  const job = { label: "a\x1b[2J\nb", blocks: [{ language: "sh", code: "printf 'x\\033]0;title\\a'" }] };
  const send = async (path: string, body: object) => (await shell.author.post(path, body)).body.id;
  const ended = await send("/v1/executions?wait=30", job);
  const slow = await send("/v1/executions", { blocks: [{ language: "sh", code: "sleep 100" }] });
  expect(await shell.succeeds(`executions cancel ${slow}`)).toBe(`${slow}: cancelled\n`);
  await until(async () => (await shell.author.get("/v1/executions?status=succeeded")).body.data.length === 1);
  const rows = (await shell.succeeds("executions list --status succeeded")).trimEnd().split("\n");
  expect(rows).toEqual([expect.stringMatching(/^ID/), expect.stringContaining("a\\u001b[2J\\u000ab")]);
  expect(await shell.succeeds(`executions show ${ended}`)).toContain("x\\u001b]0;title\\u0007");
});

test.concurrent("a pool is drained and resumed", async (context) => {
  const { settings, adminKey, urls } = sharedStack();
  const own = { TOOLYARD_POOL: "cli-drain", TOOLYARD_POOL_WORKSPACES: "cli-drain", TOOLYARD_PRELOAD: "none" };
  await using executor = await spawnToolyard([...TOOLYARD, "serve", "execution"], { ...settings, ...own });
  const shell = await newShell(context);
  const env = { TOOLYARD_KEY: adminKey };
  const isAccepting = async () =>
    (await api(adminKey, urls.agent).get("/v1/pools")).body.data.find(({ name }) => name === own.TOOLYARD_POOL)
      ?.executors[0]?.accepting;
  await executor.ready();
  await until(isAccepting);
  expect(await shell.fails("pools drain cli-drain")).toContain("operator's key");
  const [{ id }] = await shell.json("pools drain cli-drain", { env });
  await until(async () => (await isAccepting()) === false);
  await shell.succeeds(`pools resume ${id}`, { env });
  await until(isAccepting);
});

test.concurrent("doctor passes on a running stack", async (context) => {
  const { checks } = await (await newShell(context)).json("doctor", { env: { TOOLYARD_HOME: sharedStack().home } });
  expect(checks.map(({ status }) => status)).toEqual(Array(9).fill("ok"));
});

test.concurrent("with nothing running, doctor still tries the sandbox, and names each cure", async (context) => {
  const nowhere = `127.0.0.1:${await freePort()}`;
  const env = { TOOLYARD_URL: `http://${nowhere}`, TOOLYARD_NATS_URL: `nats://user:hunter2@${nowhere}` };
  const { code, stdout } = await (await newShell(context)).run("doctor", { env });
  expect(code).toBe(1);
  expect(stdout).toMatch(/^ok +Sandbox/m);
  expect(stdout).toMatch(/^FAILED +NATS .*\n.*correct TOOLYARD_NATS_URL/m);
  expect(stdout).toMatch(/^FAILED +Gateway .*not running.*toolyard up/m);
  expect(stdout).not.toContain("hunter2");
});

test.concurrent("an empty name is refused, and --json reports a mistake in the options", async (context) => {
  const shell = await newShell(context);
  expect(await shell.fails(["executions", "show", ""])).toContain('"" is not a name or an id');
  const { code, stdout } = await shell.run("executions list --limit many --json");
  expect([code, JSON.parse(stdout).error.message]).toEqual([1, expect.stringContaining("whole number")]);
});
