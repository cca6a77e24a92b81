/** What a contender does under several callers at once. */
import { availableParallelism } from "node:os";
import { setTimeout } from "node:timers/promises";
import { type Call, type Contender, callMany, keepCalling, sum, takeTurns, timed } from "./measure.ts";
import type { Pace } from "./pace.ts";
import type { Server } from "./server.ts";
import { cpuMsBesideClient, memoryMiB, processTree } from "./usage.ts";
import type { Program } from "./workloads/workload.ts";
import { checked } from "./workloads/workload.ts";

export interface Saturation {
  jobsPerSecond: number;
  cpuMsPerJob: number;
}

export const CALLERS = 4 * availableParallelism();
/** Work that is put off until after the answer, such as the next spare or the history, counts too. */
export const AFTERMATH_MS = 150;
/** Their heaps rise and fall by more than all the jobs weigh. */
const DATA_SERVERS = /^(mongod|minio|nats-server)$/;

export async function saturation(contenders: Contender[], pace: Pace): Promise<Saturation[]> {
  const turns = await takeTurns(contenders, { rounds: pace.saturationRounds }, async ({ call }) => {
    const [cpuBefore, end] = [cpuMsBesideClient(), performance.now() + pace.saturationTurnMs];
    let jobs = 0;
    const counted: Call = () => {
      jobs++;
      return call();
    };
    const ms = await timed(() => keepCalling(counted, CALLERS, () => performance.now() < end));
    await setTimeout(AFTERMATH_MS);
    return { jobs, ms, cpuMs: cpuMsBesideClient() - cpuBefore };
  });
  return turns.map((own) => {
    const total = (field: "jobs" | "ms" | "cpuMs"): number => sum(own.map((turn) => turn[field]));
    return { jobsPerSecond: (1000 * total("jobs")) / total("ms"), cpuMsPerJob: total("cpuMs") / total("jobs") };
  });
}

/** Holds several jobs at their last line until one moment, and weighs them shortly before it. */
export async function memoryPerJob(server: Server, program: Program, jobsPerSecond: number): Promise<number> {
  const weigh = (): number =>
    memoryMiB(processTree(server.pid).filter(({ pid, name }) => pid !== server.pid && !DATA_SERVERS.test(name)));
  const before = weigh();
  const workMs = 300 + (1.5 * 1000 * CALLERS) / jobsPerSecond;
  const releaseAt = (Date.now() + workMs + 300) / 1000;
  // Not an import statement, which would count in the choice of a template.
  const code = `${program.code}\n_time = __import__("time")\n_time.sleep(max(0, ${releaseAt} - _time.time()))`;
  const [held] = await Promise.all([
    setTimeout(workMs).then(weigh),
    callMany(checked(server.run, [{ ...program, code }]), CALLERS, CALLERS),
  ]);
  return (held - before) / CALLERS;
}
