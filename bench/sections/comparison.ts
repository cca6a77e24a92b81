import { CALLERS, memoryPerJob, type Saturation, saturation } from "../load.ts";
import { type Latency, type LatencyRow, latencies, SETTLE_MS, takeTurns, warmUp } from "../measure.ts";
import { paceForPrograms } from "../pace.ts";
import { PEERS } from "../peers/catalogue.ts";
import { figure, LATENCY_COLUMNS, printFigures } from "../report/table.ts";
import { TOOLYARD } from "../server.ts";
import { untilQuiet } from "../usage.ts";
import type { Program, Workload } from "../workloads/workload.ts";
import { type Bench, contenderOf } from "./bench.ts";

export type ComparisonRow = LatencyRow & Saturation & { memoryMiBPerJob?: number };

export interface Comparison {
  workload: string;
  leftOut?: string;
  rows: ComparisonRow[];
}

export const METHOD = `Contenders take turns, all over HTTP, and every answer is checked.
- Latency: one call at a time, ${SETTLE_MS} ms apart. With up to 100 samples, p99 is the slowest.
- Jobs a second: ${CALLERS} callers, each sending its next job on an answer.
- CPU: the whole machine's busy time in /proc/stat under that load, less the client's, for each job.
- Memory: ${CALLERS} jobs are held at their last line. It is the rise, for each job, in the anonymous and shared PSS of the
  processes beneath the server, without MongoDB, MinIO and NATS. Tools are weighed as the peers' script.`;

/** One workload on every contender: latency, throughput, CPU and memory. */
export async function compare({ stack, servers, pace }: Bench, workload: Workload): Promise<Comparison> {
  const { name, programs, leftOut } = workload;
  if (leftOut) {
    console.log(`\n## ${name}\n\nLeft out: ${leftOut}.`);
    return { workload: name, leftOut, rows: [] };
  }
  const ownCall = await workload.prepareToolyard?.(stack);
  const contenders = servers.map((server) => ({
    ...contenderOf(server, programs),
    ...(ownCall && server.name === TOOLYARD && { call: ownCall }),
  }));
  // Twice through the programs, for those that make templates as they go.
  const keepWarm = contenders.filter(({ name }) => name === TOOLYARD || PEERS[name]?.kind === "floor");
  await takeTurns(keepWarm, { rounds: 2 * programs.length }, ({ call }) => call());
  await warmUp(contenders, pace);
  await untilQuiet(stack.pid);

  const latency = await latencies(contenders, paceForPrograms(pace, programs.length));
  const load = await saturation(contenders, pace);
  const memory = await takeTurns(contenders, { rounds: 1 }, async (contender) => {
    if (PEERS[contender.name]?.isShared) return undefined;
    const { jobsPerSecond } = load[contenders.indexOf(contender)] as Saturation;
    return memoryPerJob(contender, programs[0] as Program, jobsPerSecond);
  });
  const rows = contenders.map(({ name, failure }, index) => ({
    name,
    failure,
    ...(latency[index] as Latency),
    ...(load[index] as Saturation),
    memoryMiBPerJob: memory[index]?.[0],
  }));
  printFigures<ComparisonRow>(name, rows, {
    ...LATENCY_COLUMNS,
    "Jobs a second": (row) => figure(row.jobsPerSecond),
    "CPU ms a job": (row) => figure(row.cpuMsPerJob),
    "MiB a job": (row) => figure(row.memoryMiBPerJob),
  });
  return { workload: name, rows };
}
