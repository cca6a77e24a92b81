/** Sends a stack of its own what schemathesis makes of /openapi.json: no input may give a 500. It takes minutes. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { api, newKey, startStack, temporaryFolder } from "../support/index.ts";
import { storeOneOfEach } from "../support/one-of-each.ts";
import { sendAwkwardValues } from "./awkward-values.ts";
import { offerRealIds } from "./real-ids.ts";

const SCHEMATHESIS = ["tool", "run", "--quiet", "schemathesis@4.32.5"];
const CONFIG = join(import.meta.dirname, "schemathesis.toml");

const { values } = parseArgs({
  options: {
    seed: { type: "string", default: "1" },
    examples: { type: "string", default: "25" },
    phases: { type: "string", default: "coverage,fuzzing" },
    paths: { type: "string", default: "" },
  },
});

// Made-up pins must not be looked up in a real index, let alone installed.
await using emptyIndex = createServer((_, response) => response.writeHead(404).end());
await once(emptyIndex.listen(0, "127.0.0.1"), "listening");
await using folder = await temporaryFolder();
await using stack = await startStack({
  TOOLYARD_PRELOAD: "none",
  TOOLYARD_PYTHON_INDEX_URL: `http://127.0.0.1:${emptyIndex.address().port}/simple`,
});
// The admin key is a setting, which no request can revoke.
const http = api(stack.adminKey, stack.urls.agent);
const ids = await storeOneOfEach(stack, stack.adminKey);
const document = offerRealIds((await http.get("/openapi.json")).body, ids);

// Ending at once would leave the stack's data folder behind.
const interrupt = new AbortController();
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => interrupt.abort());

/** Schemathesis cannot make strings for a pattern with `\P{...}`, and would skip the route. */
function withoutUnicodePatterns(name: string, value: unknown) {
  return name === "pattern" && String(value).includes("\\P{") ? undefined : value;
}

async function fuzz(url: string, isChosen: (method: string, path: string) => boolean) {
  const paths = {};
  for (const [path, operations] of Object.entries(document.paths)) {
    // A drained executor would refuse every later job.
    if (!new RegExp(values.paths).test(path) || path.endsWith("/drain")) continue;
    const chosen = Object.entries(operations).filter(([method]) => isChosen(method, path));
    if (chosen.length > 0) paths[path] = Object.fromEntries(chosen);
  }
  if (interrupt.signal.aborted || Object.keys(paths).length === 0) return;
  await writeFile(join(folder.path, "openapi.json"), JSON.stringify({ ...document, paths }, withoutUnicodePatterns));
  const options = [`--seed=${values.seed}`, `--max-examples=${values.examples}`, `--phases=${values.phases}`];
  const target = ["openapi.json", `--url=${url}`, `--header=Authorization: Bearer ${stack.adminKey}`];
  const child = spawn("uv", [...SCHEMATHESIS, `--config-file=${CONFIG}`, "run", ...target, ...options], {
    cwd: folder.path,
    stdio: "inherit",
  });
  interrupt.signal.addEventListener("abort", () => child.kill());
  const [exitCode] = await once(child, "close");
  if (exitCode !== 0) process.exitCode = 1;
}

// In a workspace apart, since schemathesis breaks on an answer that holds half of a surrogate pair.
const { key } = await newKey({ stack, workspace: "awkward", scopes: ["admin", "configure", "execute", "chat"] });
const failed = await sendAwkwardValues(api(key, stack.urls.agent), await storeOneOfEach(stack, key), interrupt.signal);
await fuzz(stack.urls.tool, (_, path) => path === "/v1/chat/completions");
await fuzz(stack.urls.agent, (method) => method !== "delete");
// Last, so that the other routes have something to work on.
await fuzz(stack.urls.agent, (method) => method === "delete");

// The log has the causes, and also the faults in work that goes on after an answer.
const lines = stack.logs().split("\n");
const statuses = lines.flatMap((line) => /"route":.*"status":(\d+)/.exec(line)?.[1] ?? []);
const counts = Object.entries(Object.groupBy(statuses, String)).map(([status, all]) => `${status}: ${all.length}`);
const faults = [...failed, ...lines.filter((line) => /^\{"level":"(error|fatal)"|"status":500/.test(line))];
console.log([...faults, `Answers by status: ${counts.join(", ")}`, `Faults: ${faults.length}`].join("\n"));
if (faults.length > 0 || interrupt.signal.aborted) process.exitCode = 1;
