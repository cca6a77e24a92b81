import { readdirSync, readFileSync, statfsSync } from "node:fs";
import { PRIVATE_FOLDERS } from "../policy.ts";
import type { MemoryGuard, MemoryGuards, MemoryWatch } from "./memory-guard.ts";

const SHORTEST_INTERVAL_MS = 25;
const LONGEST_INTERVAL_MS = 250;
/** About as fast as a few cores can fill memory. A job far below its limit is looked at less often. */
const FILL_BYTES_PER_MS = 8e6;

/** Where there are no cgroups, the executor measures each job from outside and stops one that is past the limit. */
export function openWatchdog(limitBytes: number): MemoryGuards {
  return { kind: "watchdog", forTemplate: () => new WatchdogGuard(limitBytes), [Symbol.asyncDispose]: async () => {} };
}

class WatchdogGuard implements MemoryGuard {
  readonly cgroups = undefined;
  readonly #limitBytes: number;
  #templateProc = "";

  constructor(limitBytes: number) {
    this.#limitBytes = limitBytes;
  }

  adopt(templatePid: number): void {
    this.#templateProc = `/proc/${templatePid}/root/proc`;
  }

  prepare(): undefined {}

  watch(sandboxId: number, lowerLimit: number | undefined, onExceeded: () => void): MemoryWatch {
    const limitBytes = Math.min(lowerLimit ?? this.#limitBytes, this.#limitBytes);
    let root: string | undefined;
    let isExceeded = false;
    const usedBytes = (): number => {
      root ??= this.#findRoot(sandboxId);
      return root ? memoryInUse(root, limitBytes) : 0;
    };
    const look = (): void => {
      const used = usedBytes();
      if (used > limitBytes) {
        isExceeded = true;
        onExceeded();
      }
      const untilFull = (limitBytes - used) / FILL_BYTES_PER_MS;
      timer = setTimeout(look, Math.min(Math.max(untilFull, SHORTEST_INTERVAL_MS), LONGEST_INTERVAL_MS));
    };
    let timer = setTimeout(look, 2 * SHORTEST_INTERVAL_MS);
    const wasExceeded = (): boolean => {
      const was = isExceeded;
      isExceeded = false;
      return was;
    };
    return { usedBytes, wasExceeded, [Symbol.dispose]: () => clearTimeout(timer) };
  }

  /** The job can name its own processes as it likes, but it cannot make them children of the template. */
  #findRoot(sandboxId: number): string | undefined {
    const supervisorLine = new RegExp(`^\\d+ \\(sandbox-${sandboxId}\\) \\w 1 [^)]*$`);
    const supervisor = processesOf(this.#templateProc)
      .reverse()
      .find((folder) => supervisorLine.test(readOrEmpty(`${folder}/stat`)));
    return supervisor && `${supervisor}/root`;
  }

  async [Symbol.asyncDispose](): Promise<void> {}
}

/** Reads only the kernel's own files and the sizes of mounts, none of which the job can replace. */
function memoryInUse(root: string, limitBytes: number): number {
  const files = sum(PRIVATE_FOLDERS, (folder) => bytesOnMount(root + folder));
  const processes = processesOf(`${root}/proc`);
  const resident = (process: string): number => measure(process, "status", /^(?:RssAnon|RssShmem|VmPTE):\s+(\d+)/gm);
  const atMost = files + sum(processes, resident);
  if (atMost <= limitBytes) return atMost;
  // That counted shared pages once for each fork. The exact figure is slow to get, so it is asked for only now.
  return files + sum(processes, (p) => measure(p, "smaps_rollup", /^Pss_(?:Anon|Shmem):\s+(\d+)/gm) || resident(p));
}

/** A process whose first thread has exited shows its memory only through the others. */
function measure(process: string, file: string, kibibytes: RegExp): number {
  const read = (folder: string): number =>
    sum([...readOrEmpty(`${folder}/${file}`).matchAll(kibibytes)], (match) => Number(match[1]) * 1024);
  return read(process) || read(processesOf(`${process}/task`).at(-1) ?? process);
}

function sum<T>(items: T[], size: (item: T) => number): number {
  return items.reduce((total, item) => total + size(item), 0);
}

/** Processes come and go while they are measured. */
function unlessGone<T>(read: () => T, fallback: T): T {
  try {
    return read();
  } catch {
    return fallback;
  }
}

function processesOf(proc: string): string[] {
  const names = unlessGone(() => readdirSync(proc), []);
  return names.filter((name) => /^\d+$/.test(name)).map((pid) => `${proc}/${pid}`);
}

function readOrEmpty(path: string): string {
  return unlessGone(() => readFileSync(path, "latin1"), "");
}

function bytesOnMount(mount: string): number {
  const space = unlessGone(() => statfsSync(mount), undefined);
  return space ? (space.blocks - space.bfree) * space.bsize : 0;
}
