/** CPU and memory, as /proc gives them. */
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { sum } from "./measure.ts";

export const TICK_MS = 10;

export interface Process {
  pid: number;
  parent: number;
  name: string;
  /** Its own, and that of the children that it has waited for. */
  cpuMs: number;
}

/** Empty once the process is gone. */
function readProcessFile(pid: number | string, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch (error) {
    if (["ENOENT", "ESRCH"].includes(String((error as NodeJS.ErrnoException).code))) return "";
    throw error;
  }
}

/** A process, then those beneath it at any depth. */
export function processTree(root: number): Process[] {
  const all = readdirSync("/proc").flatMap((entry): Process[] => {
    const [, name, rest] = (/^\d+$/.test(entry) && /\((.*)\) (.*)/s.exec(readProcessFile(entry, "stat"))) || [];
    if (name === undefined || !rest) return [];
    const fields = rest.split(" ");
    return [{ pid: Number(entry), parent: Number(fields[1]), name, cpuMs: sum(fields.slice(11, 15)) * TICK_MS }];
  });
  const children = Map.groupBy(all, ({ parent }) => parent);
  const from = (it: Process): Process[] => [it, ...(children.get(it.pid) ?? []).flatMap(from)];
  return all.filter(({ pid }) => pid === root).flatMap(from);
}

/** Anonymous and shared memory as PSS: a page that forks share counts once, and cached files not at all. */
export function memoryMiB(processes: Process[]): number {
  const rollups = processes.map(({ pid }) => readProcessFile(pid, "smaps_rollup")).join("");
  return sum(rollups.match(/(?<=^Pss_(?:Anon|Shmem): +)\d+/gm) ?? []) / 1024;
}

/** Without idle time and waiting for disks. */
export function machineCpuMs(): number {
  const [, user = 0, nice = 0, system = 0, , , irq = 0, softirq = 0] = readFileSync("/proc/stat", "utf8").split(/\s+/);
  return sum([user, nice, system, irq, softirq]) * TICK_MS;
}

export function cpuMsBesideClient(): number {
  const { user, system } = process.cpuUsage();
  return machineCpuMs() - (user + system) / 1000;
}

/** Watches a process tree, and gives the share of one core that the processes of each name have used. */
export async function watchCpu(root: number, durationMs: number): Promise<Record<string, number>> {
  const before = processTree(root);
  await setTimeout(durationMs);
  const shares: Record<string, number> = {};
  const changes = [...processTree(root), ...before.map((it) => ({ ...it, cpuMs: -it.cpuMs }))];
  for (const [name, ofName] of Map.groupBy(changes, ({ pid, name }) => (pid === root ? "services" : name))) {
    shares[name] = sum(ofName.map(({ cpuMs }) => cpuMs)) / durationMs;
  }
  return shares;
}

/** Waits for background work, such as the making of templates, to end. It gives up after 30 s. */
export async function untilQuiet(root: number): Promise<void> {
  // A process that ends unawaited takes its time out of the total, so one calm spell proves little.
  for (let tries = 0, calm = 0; tries < 120 && calm < 2; tries++) {
    calm = Math.abs(sum(Object.values(await watchCpu(root, 250)))) < 0.1 ? calm + 1 : 0;
  }
}
