/**
 * Times Toolyard beside its peers: `npm run bench -- [regex] [--quick] [--json file] [--svg file]`.
 * The expression picks workloads and sections by name. This is no test: a missed target is reported, and that is all.
 */
import { writeFileSync } from "node:fs";
import { startStack } from "../tests/support/stack.ts";
import { warmUp } from "./measure.ts";
import { parseOptions, printHeading, writeFigures } from "./options.ts";
import { paceOf } from "./pace.ts";
import { PEERS } from "./peers/catalogue.ts";
import { startPeers } from "./peers/start.ts";
import { latencyChart } from "./report/chart.ts";
import type { Figures } from "./report/figures.ts";
import { printTable } from "./report/table.ts";
import { judgeTargets, printTargets } from "./report/targets.ts";
import { agentStep } from "./sections/agent-step.ts";
import { type Bench, contenderOf } from "./sections/bench.ts";
import { burst } from "./sections/burst.ts";
import { compare, METHOD } from "./sections/comparison.ts";
import { containers } from "./sections/containers.ts";
import { halfLoad } from "./sections/half-load.ts";
import { idle } from "./sections/idle.ts";
import { warming } from "./sections/warming.ts";
import { toolServer } from "./server.ts";
import { untilQuiet } from "./usage.ts";
import { allWorkloads } from "./workloads/index.ts";
import { ONE_LINE } from "./workloads/standard-library.ts";

const options = parseOptions();
const { picks } = options;
const pace = paceOf(options);
const workloads = allWorkloads(process.env.HUMANEVAL_FILE).filter(({ name }) => picks(name));
const figures: Figures = { comparisons: [] };
printHeading(options);

{
  await using resources = new AsyncDisposableStack();
  const stack = resources.use(await startStack());
  const [toolyard, peers] = [toolServer(stack), await startPeers(resources)];
  const bench: Bench = { stack, servers: [toolyard, ...peers], pace };
  printTable(
    "Peers",
    ["Peer", "Kind", "Packages", "On this machine"],
    Object.entries(PEERS).map(([name, { kind, pypi = [], npm = [] }], index) => {
      const failure = peers[index]?.failure;
      return [name, kind, [...pypi, ...npm].join(", "), failure ? `does not work: ${failure}` : "works"];
    }),
  );
  if (workloads.length) console.log(`\n${METHOD}`);

  await untilQuiet(stack.pid);
  // Toolyard's services are far more code for the JIT than the peers' wrapper.
  await warmUp([contenderOf(toolyard, [ONE_LINE])], { ...pace, warmUpMs: 8 * pace.warmUpMs });
  for (const workload of workloads) figures.comparisons.push(await compare(bench, workload));
  if (picks("half load")) figures.halfLoad = await halfLoad(bench);
  if (picks("burst")) figures.burst = await burst(bench);
  if (picks("containers")) figures.containers = await containers(bench);
  if (picks("warming")) figures.warming = await warming(bench);
  if (picks("idle")) figures.idle = await idle(bench);
}
// It needs a stack of its own, with a model.
if (picks("agent step")) figures.agentStep = await agentStep(pace);

const targets = [...judgeTargets(figures)];
printTargets(targets);
writeFigures(options, { ...figures, targets });
if (options.svg) writeFileSync(options.svg, latencyChart(figures.comparisons));
