import { setTimeout } from "node:timers/promises";
import { compareLatencies, SETTLE_MS, takeTurns, timed } from "../measure.ts";
import { PLAIN_PROCESS } from "../peers/catalogue.ts";
import { figure } from "../report/table.ts";
import { TOOLYARD } from "../server.ts";
import { UNHELD_LIBRARY } from "../workloads/libraries.ts";
import { type Bench, contenderOf, serverNamed } from "./bench.ts";

export interface Warming {
  /** The number of the first use that was warm, if any was. */
  firstWarmUse?: number;
  usesMs: number[];
  plainMs: number;
}

const USES = 15;
/** A use counts as warm when it is this many times as fast as a new process. */
export const WARM_FACTOR = 4;

/** Uses a library that no template holds, one call after another. */
export async function warming(bench: Bench): Promise<Warming> {
  const contender = (name: string) => contenderOf(serverNamed(bench, name), [UNHELD_LIBRARY]);
  const [toolyard, plain] = [contender(TOOLYARD), contender(PLAIN_PROCESS)];
  const [ofPlain] = await compareLatencies([plain], { ...bench.pace, latencyMs: 0 });
  const plainMs = Number(ofPlain?.medianMs);
  const [usesMs = []] = await takeTurns([toolyard], { rounds: USES }, async ({ call }) => {
    await setTimeout(SETTLE_MS);
    return timed(call);
  });
  const firstWarmUse = usesMs.findIndex((ms) => ms * WARM_FACTOR <= plainMs) + 1 || undefined;
  const uses = toolyard.failure ?? `${usesMs.map(figure).join(", ")} ms`;
  console.log(`\n## warming\n\nUses of sympy: ${uses}. A new process: ${plain.failure ?? `${figure(plainMs)} ms`}.`);
  return { firstWarmUse, usesMs, plainMs };
}
