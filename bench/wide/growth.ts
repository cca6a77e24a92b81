import { type Stack, startStack } from "../../tests/support/stack.ts";
import type { Settings } from "../../tests/support/toolyard-process.ts";
import { type Call, type Contender, quantile, takeTurns, timed } from "../measure.ts";
import type { Pace } from "../pace.ts";
import { figure, printFigures } from "../report/table.ts";
import { memoryMiB, processTree, untilQuiet } from "../usage.ts";

export interface Trial {
  size: number;
  /** Starts the trial's stack. */
  start(settings?: Settings): Promise<Stack>;
  /** What is added after the start is released before the stack stops. */
  resources: AsyncDisposableStack;
}

export interface GrowthCase {
  name: string;
  /** The smaller size, in the unit that the name ends with. */
  size: number;
  /** For a case that takes minutes to set up. */
  quickSize?: number;
  /** Gives the steps to time, by name. They run in order. */
  prepare(trial: Trial): Promise<Record<string, Call>>;
}

interface Cost {
  name: string;
  failure?: string;
  firstMs: number;
  medianMs: number;
  /** The stack's memory before the first run, and the most that it rose during it. */
  idleMiB: number;
  riseMiB: number;
}

export interface Growth {
  name: string;
  failure?: string;
  sizes: [number, number];
  costs: [Cost, Cost];
}

const FACTOR = 10;
const WEIGH_EVERY_MS = 50;

async function timeAndWeigh(pid: number, call: Call): Promise<Omit<Cost, "name" | "medianMs">> {
  const weigh = (): number => memoryMiB(processTree(pid));
  const idleMiB = weigh();
  const weights: number[] = [];
  using _weighing = setInterval(() => weights.push(weigh()), WEIGH_EVERY_MS);
  const firstMs = await timed(call);
  return { firstMs, idleMiB, riseMiB: Math.max(...weights, weigh()) - idleMiB };
}

/** On a new stack, since a heap that an earlier job has grown would hide this one's needs. */
async function costsAt(size: number, { prepare }: GrowthCase, pace: Pace): Promise<Cost[]> {
  await using resources = new AsyncDisposableStack();
  let pid = 0;
  async function start(settings?: Settings): Promise<Stack> {
    const stack = resources.use(await startStack(settings));
    pid = stack.pid;
    return stack;
  }
  const steps = Object.entries(await prepare({ size, start, resources })).map(
    ([name, call]): Contender => ({ name, call }),
  );
  await untilQuiet(pid);
  const first = await takeTurns(steps, { rounds: 1 }, ({ call }) => timeAndWeigh(pid, call));
  // Weighing takes CPU, so the median is of later runs, which are not weighed.
  const later = await takeTurns(steps, { rounds: 1, leastMs: pace.latencyMs / 4 }, ({ call }) => timed(call));
  return steps.map(({ name, failure }, index) => ({
    name,
    failure,
    ...(first[index]?.[0] ?? { firstMs: Number.NaN, idleMiB: Number.NaN, riseMiB: Number.NaN }),
    medianMs: quantile(later[index] ?? [], 0.5),
  }));
}

/** Each case at its size and at ten times that. */
export async function measureGrowth(cases: GrowthCase[], pace: Pace): Promise<Growth[]> {
  const all: Growth[] = [];
  for (const growthCase of cases) {
    const sizes: Growth["sizes"] = [growthCase.size, FACTOR * growthCase.size];
    const [small, large] = [await costsAt(sizes[0], growthCase, pace), await costsAt(sizes[1], growthCase, pace)];
    const rows = small.map((cost, index): Growth => {
      const costs: Growth["costs"] = [cost, large[index] as Cost];
      return { name: cost.name, failure: cost.failure ?? costs[1].failure, sizes, costs };
    });
    const both = (field: Exclude<keyof Cost, "name" | "failure">) => (row: Growth) =>
      row.costs.map((cost) => figure(cost[field])).join(", ");
    printFigures(`${growthCase.name}: ${sizes.join(" and ")}`, rows, {
      "First ms, while weighed": both("firstMs"),
      "Median ms": both("medianMs"),
      "Time grows": ({ costs: [from, to] }) => `${figure(to.medianMs / from.medianMs)}x`,
      "Stack MiB": both("idleMiB"),
      "Peak rise MiB": both("riseMiB"),
      "Rise grows": ({ costs: [from, to] }) => (from.riseMiB > 0 ? `${figure(to.riseMiB / from.riseMiB)}x` : "-"),
    });
    all.push(...rows);
  }
  return all;
}
