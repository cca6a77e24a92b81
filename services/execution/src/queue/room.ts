import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { MiB } from "@toolyard/settings";

/** A job this young has not yet shown whether it computes or only waits. */
const YOUNG_MS = 100;
const MEASURE_INTERVAL_MS = 50;
const MEMORY_RESERVE_BYTES = 512 * MiB;
/** On a busy machine a job is still let in this often, so that long computations cannot shut out short jobs. */
const TRICKLE_MS = 250;

/**
 * How many more jobs this executor should take. It goes by measured memory and CPU pressure,
 * not by the sum of the jobs' limits: most jobs are small, and many only wait.
 */
export class Room {
  /** While the executor drains, there is no room. */
  isClosed = false;
  readonly #cores = availableParallelism();
  readonly #maxJobs: number;
  readonly #running = new Set<{ startedAt: number }>();
  #lastStartAt = 0;
  #measured = { at: 0, isMemoryShort: false, runnable: 0 };
  #wake: (() => void) | undefined;

  constructor(maxJobs: number) {
    this.#maxJobs = maxJobs;
  }

  get runningJobs(): number {
    return this.#running.size;
  }

  /** Counts a job until the result is disposed. */
  enter(): Disposable {
    const job = { startedAt: performance.now() };
    this.#lastStartAt = job.startedAt;
    this.#running.add(job);
    return {
      [Symbol.dispose]: () => {
        this.#running.delete(job);
        this.#wake?.();
      },
    };
  }

  /** Waits until there is room, and says for how many jobs. Gives 0 once the signal is aborted. */
  async available(signal: AbortSignal): Promise<number> {
    while (!signal.aborted) {
      const places = this.isClosed ? 0 : Math.min(this.#places(), this.#maxJobs - this.#running.size);
      if (places > 0) return places;
      const { promise, resolve } = Promise.withResolvers<void>();
      this.#wake = resolve;
      using _timer = setTimeout(resolve, MEASURE_INTERVAL_MS);
      await promise;
    }
    return 0;
  }

  #places(): number {
    const now = performance.now();
    const running = this.#running.size;
    const busyLimit = 4 * this.#cores;
    // Measuring would delay the job that has just come, so an executor with little to do does not.
    if (running < this.#cores) return busyLimit - running;
    if (now - this.#measured.at > MEASURE_INTERVAL_MS) this.#measured = { at: now, ...measure() };
    if (this.#measured.isMemoryShort) return 0;
    if (running >= busyLimit && this.#measured.runnable > busyLimit) {
      return running < 4 * busyLimit && now - this.#lastStartAt > TRICKLE_MS ? 1 : 0;
    }
    return busyLimit - [...this.#running].filter((job) => now - job.startedAt < YOUNG_MS).length;
  }
}

function measure(): { isMemoryShort: boolean; runnable: number } {
  const runnable = Number(/ (\d+)\//.exec(readFileSync("/proc/loadavg", "utf8"))?.[1]);
  return { isMemoryShort: process.availableMemory() < MEMORY_RESERVE_BYTES, runnable };
}
