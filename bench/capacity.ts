/** What pools can take: scaling, waiting jobs, overload, and the CPU that a job costs. `npm run bench:capacity` */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { FLEET_KEY, startFleet } from "../tests/support/fleet.ts";
import { postJson } from "./http.ts";
import { callMany, sum, timed } from "./measure.ts";
import { machineCpuMs, TICK_MS } from "./usage.ts";

type Fleet = Awaited<ReturnType<typeof startFleet>>;

const sleeper = (seconds: number): string => `import time\ntime.sleep(${seconds})`;

async function run({ urls }: Fleet, code: string): Promise<void> {
  const job = { blocks: [{ language: "python", code }] };
  const { status } = await postJson<{ status: string }>(`${urls[0]}/v1/executions?wait=600`, FLEET_KEY, job);
  assert.equal(status, "succeeded");
}

/** Seconds that the jobs take. */
async function runMany(fleet: Fleet, code: string, jobs: number, atOnce: number): Promise<number> {
  return (await timed(() => callMany(() => run(fleet, code), jobs, atOnce))) / 1000;
}

function processes({ gateways, executors, registries, natsNodes, mongo }: Fleet): [string, number | undefined][] {
  const services = [...gateways, ...executors, ...registries];
  return [
    ...services.map(({ service, running }): [string, number | undefined] => [service, running?.pid]),
    ...[...natsNodes, mongo].map(({ name, pid }): [string, number | undefined] => [name, pid]),
  ];
}

const cpuMs = (pid?: number): number =>
  sum(readFileSync(`/proc/${pid}/stat`, "utf8").split(" ").slice(13, 15)) * TICK_MS;
const memoryMiB = (pid?: number): number =>
  Math.round(Number(/RssAnon:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024);

const measurements: Record<string, () => Promise<void>> = {
  async scaling() {
    const [slots, rounds] = [8, 12];
    let single: number | undefined;
    for (const executors of [1, 2, 4]) {
      const settings = { TOOLYARD_MAX_RUNNING_JOBS: String(slots) };
      await using fleet = await startFleet({ executors, gateways: 1, settings });
      const jobs = executors * slots * rounds;
      await runMany(fleet, "pass", 100 * executors, 8);
      const rate = jobs / (await runMany(fleet, sleeper(1), jobs, 2 * slots * executors));
      single ??= rate;
      const share = ((100 * rate) / single / executors).toFixed(0);
      console.log(
        `${executors} x ${slots} slots, one-second sleepers: ${rate.toFixed(1)} a second, ${share}% of linear`,
      );
    }
  },

  async sleepers() {
    await using fleet = await startFleet({ executors: 1, gateways: 1, settings: { TOOLYARD_PRELOAD: undefined } });
    console.log(`200 two-second sleepers, one executor: ${(await runMany(fleet, sleeper(2), 200, 200)).toFixed(1)} s`);
  },

  async overload() {
    const [slots, rounds, roundSeconds] = [20, 6, 30];
    const settings = { TOOLYARD_MAX_RUNNING_JOBS: String(slots) };
    await using fleet = await startFleet({ executors: 1, gateways: 1, settings });
    const calls = new Set<Promise<unknown>>();
    for (let round = 1; round <= rounds; round++) {
      let refused = 0;
      const start = performance.now();
      // The load does not wait for answers, as separate callers would not.
      for (let sent = 0; sent < 10 * slots * roundSeconds; sent++) {
        await setTimeout(Math.max(0, start + (sent * 1000) / (10 * slots) - performance.now()));
        const call = run(fleet, sleeper(1))
          .catch((error: Error) => {
            assert.match(error.message, /^HTTP 429/);
            refused++;
          })
          .finally(() => calls.delete(call));
        calls.add(call);
      }
      const memory = processes(fleet).map(([name, pid]) => `${name} ${memoryMiB(pid)}`);
      console.log(`${round * roundSeconds} s: ${refused} refused, ${calls.size} waiting; MiB: ${memory.join(", ")}`);
    }
    await Promise.all(calls);
  },

  async cost() {
    const jobs = 3000;
    await using fleet = await startFleet({ executors: 1, gateways: 1 });
    await runMany(fleet, "print(6 * 7)", jobs, 8);
    const read = (): number[] => [machineCpuMs(), cpuMs(process.pid), ...processes(fleet).map(([, pid]) => cpuMs(pid))];
    const before = read();
    const seconds = await runMany(fleet, "print(6 * 7)", jobs, 8);
    const [machine = 0, client = 0, ...parts] = read().map((total, index) => (total - Number(before[index])) / jobs);
    const named = processes(fleet).map(([name], index) => `${name} ${parts[index]?.toFixed(2)}`);
    const rest = (machine - client - sum(parts)).toFixed(2);
    console.log(`${(jobs / seconds).toFixed(0)} jobs a second; CPU ms for each: ${named.join(", ")}, sandbox ${rest}`);
  },
};

for (const [name, measure] of Object.entries(measurements)) if (name.match(process.argv[2] ?? "")) await measure();
