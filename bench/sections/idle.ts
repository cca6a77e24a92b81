import { sum } from "../measure.ts";
import { figure } from "../report/table.ts";
import { untilQuiet, watchCpu } from "../usage.ts";
import type { Bench } from "./bench.ts";

export interface Idle {
  percentOfCore: number;
}

/** The CPU time of the services, their data servers and the templates while no job comes. */
export async function idle({ stack, pace }: Bench): Promise<Idle> {
  await untilQuiet(stack.pid);
  const shares = await watchCpu(stack.pid, pace.watchMs);
  const percentOfCore = 100 * sum(Object.values(shares));
  const parts = Object.entries(shares).flatMap(([name, share]) => (share ? `${name} ${figure(100 * share)}` : []));
  console.log(`\n## idle\n\n${figure(percentOfCore)}% of a core. By process: ${parts.join(", ") || "none"}.`);
  return { percentOfCore };
}
