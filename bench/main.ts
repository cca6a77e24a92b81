/** Times Toolyard over HTTP beside a new `python` process. `npm run bench -- pandas` runs the workloads so named. */
import assert from "node:assert/strict";
import { availableParallelism, cpus } from "node:os";
import { startStack, temporaryFolder } from "../tests/support/stack.ts";
import { reportAgentStep } from "./agent-step.ts";
import { generalToolContenders } from "./general-tool.ts";
import { type Contender, latencies, quantile } from "./measure.ts";
import { newProcess, toolServer } from "./runners.ts";
import { typedToolContenders } from "./typed-tool.ts";
import { workloads } from "./workloads.ts";

await using stack = await startStack();
await using folder = await temporaryFolder();
const runners = { toolyard: toolServer(stack), "new process": await newProcess(folder.path) };

console.log(`${availableParallelism()} cores of ${cpus()[0]?.model}; median latency\n`);
console.log("| Work | Toolyard over HTTP | New process | Ratio |\n|---|---|---|---|");
const cases: Record<string, () => Promise<Contender[]>> = {};
for (const { name, code, expected } of workloads) {
  cases[name] = async () =>
    Object.entries(runners).map(([name, run]) => ({ name, call: async () => assert.equal(await run(code), expected) }));
}
cases["general tool (deck)"] = () => generalToolContenders(stack, runners, folder.path);
cases["typed tool"] = () => typedToolContenders(stack, runners["new process"]);

for (const [name, prepare] of Object.entries(cases).filter(([name]) => name.match(process.argv[2] ?? ""))) {
  const [ours = 0, theirs = 0] = (await latencies(await prepare())).map((samples) => quantile(samples, 0.5));
  console.log(`| ${name} | ${ours.toFixed(1)} ms | ${theirs.toFixed(1)} ms | ${(theirs / ours).toFixed(1)}x |`);
}
if ("agent step".match(process.argv[2] ?? "")) await reportAgentStep();
