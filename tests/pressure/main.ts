/**
 * Sends a stack of its own, under a memory cap, the largest and the most malformed requests, while another client sends
 * one-liners. It fails if anything is killed, a request gets a 5xx, or a one-liner is late. It takes minutes, and the
 * right to make a cgroup: run it as root, or under `systemd-run --user --scope -p Delegate=yes`.
 */
import { once } from "node:events";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { Worker } from "node:worker_threads";
import { offerRealIds } from "../fuzz/real-ids.ts";
import { api, fenced, newKey, startModelServer, startStack, TOOLYARD, toolRequest } from "../support/index.ts";
import { storeOneOfEach } from "../support/one-of-each.ts";
import { residentBytes } from "../support/pressure.ts";
import { memoryCap } from "./memory-cap.ts";
import { otherTrials } from "./other-ways.ts";
import { routeTrials, type Trial } from "./routes.ts";

const { values } = parseArgs({
  options: {
    only: { type: "string", default: "" },
    "cap-mb": { type: "string", default: "1500" },
    "slowest-ms": { type: "string", default: "5000" },
  },
});

await using cap = memoryCap(Number(values["cap-mb"]) * 1e6);
using model = await startModelServer(() => "Done.");
await using stack = await startStack(model.settings, cap.around([...TOOLYARD, "up"]));
const { key } = await newKey({ stack, scopes: ["admin", "configure", "execute", "chat"] });
const ids = await storeOneOfEach(stack, key);

async function* allTrials(): AsyncGenerator<Trial> {
  const messages = [{ role: "user", content: fenced("true", "sh") }];
  const goodBodies = {
    createChatCompletion: { use_agent: true, messages },
    createExecution: { blocks: [{ language: "sh", code: "true" }], timeout_seconds: 5 },
    uploadFile: { purpose: "user_data" },
    uploadTools: { system_prompt: "Use it." },
  };
  const documentAt = async (url: string) => offerRealIds((await api(key, url).get("/openapi.json")).body, ids);
  yield* routeTrials(await documentAt(stack.urls.agent), key, stack.urls.agent, goodBodies);
  // The other ports' routes are the same, but for what a chat does.
  const paths = { "/v1/chat/completions": (await documentAt(stack.urls.tool)).paths["/v1/chat/completions"] };
  const createChatCompletion = { use_agent_tool: true, messages, autogen_timeout: 5 };
  for (const [name, run] of routeTrials({ paths }, key, stack.urls.tool, { createChatCompletion }))
    yield [`tool server, ${name}`, run];
  yield* otherTrials(stack);
}

const faults: string[] = [];
const results: { name: string; mb: number; ms: number; busyMs: number }[] = [];
let current = { name: "at rest", mb: 0, ms: 0, busyMs: 0 };
let oneLiners = 0;
const body = JSON.stringify(toolRequest(fenced("print(1 + 1)")));
const workerData = { url: stack.urls.tool, key: (await newKey({ stack })).key, body, pid: stack.pid };
await using bystander = new Worker(join(import.meta.dirname, "bystander.ts"), { workerData });
bystander.on("message", ({ ms, busyMs, fault }) => {
  oneLiners++;
  current.ms = Math.max(current.ms, Math.round(ms));
  current.busyMs = Math.max(current.busyMs, Math.round(busyMs));
  if (fault || ms > Number(values["slowest-ms"])) faults.push(`${current.name}: a one-liner got ${fault ?? "late"}`);
});
using _sampling = setInterval(() => {
  current.mb = Math.max(current.mb, Math.round(cap.usedBytes() / 1e6));
}, 20);

// It ends with an error if Toolyard does, which is reported below.
bystander.on("error", () => {});
let isOver = false;
// Ending at once would leave the stack's data folder and the cgroup behind.
const interrupt = new AbortController();
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => interrupt.abort());
void stack.exited.then(() => {
  isOver = true;
});

for await (const [name, run] of allTrials()) {
  if (interrupt.signal.aborted) break;
  if (!new RegExp(values.only).test(name)) continue;
  current = { name, mb: 0, ms: 0, busyMs: 0 };
  results.push(current);
  const startedAt = performance.now();
  const outcome = await run().catch((error) => `no answer (${error.cause ?? error})`);
  const statuses = [...new Set([outcome].flat(2))].join();
  if (/^no answer|\b5\d\d\b|gRPC (2|13|14)\b/.test(statuses)) faults.push(`${name}: ${statuses}`);
  // A one-liner that this trial has held up is counted for it.
  if (performance.now() - startedAt > 200)
    await Promise.race([once(bystander, "message"), stack.exited]).catch(() => {});
  if (isOver || cap.kills() > 0) {
    faults.push(`${name}: Toolyard has stopped, or one of its processes was killed\n${stack.logs().slice(-2000)}`);
    break;
  }
  const memory = `${current.mb} MB (services ${Math.round(residentBytes(stack.pid) / 1e6)})`;
  console.log(
    `${name}: ${statuses} in ${Math.round(performance.now() - startedAt)} ms; ${memory}; one-liner ${current.ms} ms (${current.busyMs} of CPU)`,
  );
}

const worst = (field: "mb" | "ms" | "busyMs") => results.toSorted((a, b) => b[field] - a[field])[0];
console.log(`\n${results.length} trials, ${oneLiners} one-liners`);
console.log(`Peak memory: ${worst("mb").mb} MB, in "${worst("mb").name}"`);
console.log(`Slowest one-liner: ${worst("ms").ms} ms, in "${worst("ms").name}"`);
console.log(`Most CPU time ahead of one: ${worst("busyMs").busyMs} ms, in "${worst("busyMs").name}"`);
console.log([...new Set(faults), `Faults: ${new Set(faults).size}`].join("\n"));
if (faults.length > 0 || interrupt.signal.aborted) process.exitCode = 1;
