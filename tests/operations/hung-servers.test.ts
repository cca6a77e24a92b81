import { execFileSync } from "node:child_process";
import { readlinkSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { api, descendants, fenced, runCode, sharedStack, startStack, stillRunning, until } from "../support/index.ts";

// These start their stacks at the same time, which is slow on a small machine.
vi.setConfig({ testTimeout: 180_000 });

const serversOf = ({ pid }) => descendants(pid).filter(({ name }) => /^(minio|mongod|nats-server)$/.test(name));
const natsOf = (stack) => serversOf(stack).find(({ name }) => name === "nats-server");
const SMALL = { TOOLYARD_PRELOAD: "none" };

test("`up` runs a current NATS", () => {
  const program = readlinkSync(`/proc/${natsOf(sharedStack()).pid}/exe`);
  const [, minor] = execFileSync(program, ["--version"], { encoding: "utf8" }).match(/v2\.(\d+)/);
  expect(Number(minor)).toBeGreaterThanOrEqual(15);
});

test.concurrent("a NATS that is connected but cannot write fails /health, and is restarted", async () => {
  await using stack = await startStack(SMALL);
  const http = api(stack.adminKey, stack.urls.agent);
  // Its writes now fail as they do on a full disk.
  execFileSync("prlimit", [`--pid=${natsOf(stack).pid}`, "--fsize=1"]);
  const job = { blocks: [{ language: "sh", code: "echo hi" }] };
  expect((await http.post("/v1/executions", job)).status).toBe(503);
  expect(await http.get("/health")).toMatchObject({ status: 503, body: { detail: expect.stringContaining("NATS") } });

  await until(async () => (await http.get("/health")).status === 200, { timeoutMs: 60_000 });
  expect(stack.logs()).toContain("nats hangs or cannot write");
  expect((await http.post("/v1/executions?wait=30", job)).body.output).toBe("hi\n");
});

test.concurrent("servers that hang are restarted", async () => {
  await using stack = await startStack(SMALL);
  const frozen = serversOf(stack);
  for (const { pid } of frozen) process.kill(pid, "SIGSTOP");
  expect((await fetch(`${stack.urls.agent}/health`)).status).toBe(503);
  await until(() => stack.logs().match(/is running again/g)?.length === 3, { timeoutMs: 60_000 });
  expect(stillRunning(frozen)).toEqual([]);
  await until(async () => (await fetch(`${stack.urls.agent}/health`)).ok);
  expect((await runCode(fenced("open('a.txt', 'w').write('a')"), { stack })).files).toHaveProperty(["a.txt"]);
});

test.concurrent("`up` stops while its servers hang", async () => {
  await using stack = await startStack(SMALL);
  const processes = descendants(stack.pid);
  for (const { pid } of serversOf(stack)) process.kill(pid, "SIGSTOP");
  expect(await stack.stop()).toBe(0);
  expect(stillRunning(processes)).toEqual([]);
});
