import type { LatencyRow } from "../measure.ts";
import { KERNEL, PEERS, type Peer, PLAIN_PROCESS } from "../peers/catalogue.ts";
import { BURST } from "../sections/burst.ts";
import type { Comparison, ComparisonRow } from "../sections/comparison.ts";
import { WARM_FACTOR } from "../sections/warming.ts";
import { TOOLYARD } from "../server.ts";
import type { Figures } from "./figures.ts";
import { figure, printTable } from "./table.ts";

export interface Verdict {
  target: string;
  wanted: string;
  measured: string;
  result: "met" | "missed" | "not measured";
  note: string;
}

/** A figure that could not be had is NaN. */
interface Measured {
  value: number;
  note?: string;
}

const BOUNDS = {
  "at least": (value: number, bound: number): boolean => value >= bound,
  "at most": (value: number, bound: number): boolean => value <= bound,
  over: (value: number, bound: number): boolean => value > bound,
  under: (value: number, bound: number): boolean => value < bound,
};

const ofKind = (...kinds: Peer["kind"][]): string[] =>
  Object.entries(PEERS).flatMap(([name, { kind }]) => (kinds.includes(kind) ? name : []));
const STARTING_CLEAN = ofKind("plain", "isolating");

/** How many times as fast as a new process, by median and by throughput, and how many times a warm kernel's median. */
const AGAINST_PLAIN: Record<string, { median?: number; throughput: number; ofKernel?: number }> = {
  "one line": { throughput: 1 },
  "standard library": { median: 4, throughput: 2 },
  HumanEval: { median: 4, throughput: 2 },
  pandas: { median: 20, throughput: 10 },
  "typed tool": { median: 20, throughput: 10 },
  chart: { median: 6, throughput: 5, ofKernel: 1.5 },
  deck: { median: 6, throughput: 4, ofKernel: 1.5 },
};

function judge(target: string, measured: Measured, side: keyof typeof BOUNDS, bound: number, unit = "x"): Verdict {
  const { value, note = "" } = measured;
  const wanted = `${side} ${bound}${unit}`;
  if (Number.isNaN(value)) return { target, wanted, measured: "-", result: "not measured", note };
  return {
    target,
    wanted,
    measured: figure(value) + unit,
    result: BOUNDS[side](value, bound) ? "met" : "missed",
    note,
  };
}

/** How many times as fast Toolyard is as the fastest of these peers. */
function lead<Row extends LatencyRow>(rows: Row[], peers: string[], speed: (row: Row) => number): Measured {
  const working = rows.filter(({ failure }) => !failure);
  const ours = working.find(({ name }) => name === TOOLYARD);
  const [best] = working.filter(({ name }) => peers.includes(name)).sort((a, b) => speed(b) - speed(a));
  const failed = rows.filter(({ name, failure }) => failure && [TOOLYARD, ...peers].includes(name));
  const notes = [
    ...(best && peers.length > 1 ? [`fastest: ${best.name}`] : []),
    ...failed.map((it) => `${it.name} failed`),
  ];
  return { value: ours && best ? speed(ours) / speed(best) : Number.NaN, note: notes.join("; ") };
}

const byMedian = (rows: LatencyRow[], peers: string[]): Measured => lead(rows, peers, (row) => 1 / row.medianMs);
const byThroughput = (rows: ComparisonRow[], peers: string[]): Measured =>
  lead(rows, peers, (row) => row.jobsPerSecond);

function timeOverKernel(rows: LatencyRow[]): Measured {
  const { value, note } = byMedian(rows, [KERNEL]);
  return { value: 1 / value, note };
}

function* ofWorkload({ workload, rows, leftOut }: Comparison): Generator<Verdict> {
  const atLeast = (what: string, measured: Measured, bound: number): Verdict =>
    judge(`${workload}: ${what}`, leftOut ? { ...measured, note: "left out" } : measured, "at least", bound);
  if (workload === "one line") {
    yield atLeast("median, against every peer that starts clean", byMedian(rows, STARTING_CLEAN), 2);
    yield atLeast("throughput, against every isolating peer", byThroughput(rows, ofKind("isolating")), 2);
  }
  const { median, throughput, ofKernel } = AGAINST_PLAIN[workload] ?? {};
  if (median) yield atLeast("median, against a new process", byMedian(rows, [PLAIN_PROCESS]), median);
  if (ofKernel) yield judge(`${workload}: time, over a warm kernel's`, timeOverKernel(rows), "at most", ofKernel);
  if (throughput) yield atLeast("throughput, against a new process", byThroughput(rows, [PLAIN_PROCESS]), throughput);
}

export function* judgeTargets({
  comparisons,
  halfLoad,
  burst,
  containers,
  warming,
  idle,
}: Figures): Generator<Verdict> {
  for (const comparison of comparisons) yield* ofWorkload(comparison);
  if (halfLoad) yield judge("half load: p99 over median", { value: halfLoad.p99Ms / halfLoad.medianMs }, "at most", 3);
  if (burst) {
    yield judge(`burst of ${BURST}: against every peer that starts clean`, byMedian(burst, STARTING_CLEAN), "over", 1);
  }
  if (containers) {
    yield judge("warm container: time, over a warm kernel's", timeOverKernel(containers.warmCall), "at most", 1.5);
    yield judge("new container: against a new kernel", byMedian(containers.firstLine, [KERNEL]), "at least", 20);
  }
  if (warming) {
    const { firstWarmUse, usesMs, plainMs } = warming;
    const note = firstWarmUse ? `warm on use ${firstWarmUse}` : `not warm in ${usesMs.length} uses`;
    const value = plainMs / Number(usesMs.at(-1));
    yield judge("new library: last use, against a new process", { value, note }, "at least", WARM_FACTOR);
  }
  if (idle) yield judge("idle: share of a core", { value: idle.percentOfCore }, "under", 2, "%");
}

export function printTargets(verdicts: Verdict[]): void {
  const rows = verdicts.map(({ target, wanted, measured, result, note }) => [target, wanted, measured, result, note]);
  if (rows.length) printTable("Targets", ["Target", "Wanted", "Measured", "Result", "Note"], rows);
}
