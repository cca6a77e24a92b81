import { setTimeout } from "node:timers/promises";
import { AFTERMATH_MS } from "../load.ts";
import { callMany, type LatencyRow, summarize, takeTurns, timed, warmUp } from "../measure.ts";
import { printLatencies } from "../report/table.ts";
import { ONE_LINE } from "../workloads/standard-library.ts";
import { type Bench, contenderOf } from "./bench.ts";

export const BURST = 100;

/** The time from sending many one-line jobs at once to the last answer. */
export async function burst({ servers, pace }: Bench): Promise<LatencyRow[]> {
  const contenders = servers.map((server) => contenderOf(server, [ONE_LINE]));
  await warmUp(contenders, pace);
  const times = await takeTurns(contenders, { rounds: pace.burstRounds }, async ({ call }) => {
    await setTimeout(AFTERMATH_MS);
    return timed(() => callMany(call, BURST, BURST));
  });
  const rows = contenders.map(({ name, failure }, index) => ({ name, failure, ...summarize(times[index] ?? []) }));
  printLatencies(`burst: until ${BURST} one-line jobs are all answered`, rows);
  return rows;
}
