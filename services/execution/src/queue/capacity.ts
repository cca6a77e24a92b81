import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { MiB } from "@toolyard/settings";
import PQueue from "p-queue";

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
export class Capacity {
  /** While the executor drains, it pulls no jobs. */
  isClosed = false;
  readonly #cores = availableParallelism();
  readonly #maxJobs: number;
  readonly #running = new Set<{ startedAt: number }>();
  #lastStartAt = 0;
  #measured = { at: 0, isMemoryShort: false, runnable: 0 };
  readonly #waitingJobs = new PQueue({ concurrency: 1 });
  readonly #wakers = new Set<() => void>();

  constructor(maxJobs: number) {
    this.#maxJobs = maxJobs;
  }

  get runningJobs(): number {
    return this.#running.size;
  }

  /** Waits until jobs may be pulled, and says how many. It gives 0 once the signal is aborted. */
  available(signal: AbortSignal): Promise<number> {
    return this.#awaitPlaces(() => (this.isClosed || this.#hasWaitingJobs ? 0 : this.#freePlaces()), signal);
  }

  /**
   * Gives a job a place, until the result is disposed, or nothing if the signal is aborted first. A job that has waited
   * for something else has lost the place that it was pulled for, and gets the next one that is free.
   */
  async enter({ hasWaited, signal }: { hasWaited: boolean; signal: AbortSignal }): Promise<Disposable | undefined> {
    const places = (): number => (hasWaited ? this.#freePlaces() : this.#maxJobs - this.#running.size);
    if (!(hasWaited && this.#hasWaitingJobs) && places() > 0) return this.#takePlace();
    return this.#waitingJobs.add(async () =>
      (await this.#awaitPlaces(places, signal)) ? this.#takePlace() : undefined,
    );
  }

  get #hasWaitingJobs(): boolean {
    return this.#waitingJobs.pending > 0;
  }

  #takePlace(): Disposable {
    const job = { startedAt: performance.now() };
    this.#lastStartAt = job.startedAt;
    this.#running.add(job);
    return {
      [Symbol.dispose]: () => {
        this.#running.delete(job);
        for (const wake of this.#wakers) wake();
      },
    };
  }

  async #awaitPlaces(count: () => number, signal: AbortSignal): Promise<number> {
    while (!signal.aborted) {
      const places = count();
      if (places > 0) return places;
      const { promise, resolve } = Promise.withResolvers<void>();
      this.#wakers.add(resolve);
      using _timer = setTimeout(resolve, MEASURE_INTERVAL_MS);
      await promise;
      this.#wakers.delete(resolve);
    }
    return 0;
  }

  #freePlaces(): number {
    return Math.min(this.#measuredPlaces(), this.#maxJobs - this.#running.size);
  }

  #measuredPlaces(): number {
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
