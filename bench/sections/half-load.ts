import { setTimeout } from "node:timers/promises";
import { type Saturation, saturation } from "../load.ts";
import { type LatencyRow, summarize, takeTurns, timed } from "../measure.ts";
import { figure, printLatencies } from "../report/table.ts";
import { TOOLYARD } from "../server.ts";
import { ONE_LINE } from "../workloads/standard-library.ts";
import { type Bench, contenderOf, serverNamed } from "./bench.ts";

export type HalfLoad = LatencyRow & { jobsPerSecond: number };

/** One-line jobs, evenly spaced at half the rate that saturates Toolyard. */
export async function halfLoad(bench: Bench): Promise<HalfLoad> {
  const toolyard = contenderOf(serverNamed(bench, TOOLYARD), [ONE_LINE]);
  const [full] = await saturation([toolyard], bench.pace);
  const jobsPerSecond = (full as Saturation).jobsPerSecond / 2;
  const turns = await takeTurns([toolyard], { rounds: 1 }, async ({ call }) => {
    const dueAt = Array.from({ length: (jobsPerSecond * bench.pace.watchMs) / 1000 }, (_, n) => n / jobsPerSecond);
    // No call waits for an earlier one's answer, so a stall delays every job that arrives during it.
    return Promise.all(dueAt.map((seconds) => setTimeout(1000 * seconds).then(() => timed(call))));
  });
  const row = { name: TOOLYARD, failure: toolyard.failure, ...summarize(turns.flat(2)), jobsPerSecond };
  printLatencies(`half load: ${figure(jobsPerSecond)} one-line jobs a second`, [row]);
  return row;
}
