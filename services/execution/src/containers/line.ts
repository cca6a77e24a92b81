import PQueue from "p-queue";

/** The jobs that have reached this executor for one container. The one that was accepted first goes to the front. */
export class Line {
  readonly #queue = new PQueue({ concurrency: 1 });
  readonly #jobs = new Set<{ sequence: number }>();
  #onJoin: (() => void) | undefined;

  get isEmpty(): boolean {
    return this.#jobs.size === 0;
  }

  hasJobAfter(sequence: number): boolean {
    return this.#jobs.values().some((job) => job.sequence > sequence);
  }

  /** Counts a job until the result is disposed. */
  join(sequence: number): Disposable {
    const job = { sequence };
    this.#jobs.add(job);
    this.#onJoin?.();
    return { [Symbol.dispose]: () => void this.#jobs.delete(job) };
  }

  /** Waits until a job is at the front, where it stays until the result is disposed. */
  reachFront(sequence: number): Promise<Disposable> {
    const [reached, left] = [Promise.withResolvers<Disposable>(), Promise.withResolvers<void>()];
    const stayAtFront = (): Promise<void> => {
      reached.resolve({ [Symbol.dispose]: left.resolve });
      return left.promise;
    };
    void this.#queue.add(stayAtFront, { priority: -sequence });
    return reached.promise;
  }

  /** Lets the job at the front wait for one that belongs ahead of it. Any job's arrival ends the wait. */
  async awaitArrival(sequence: number, timeoutMs: number): Promise<void> {
    if (this.#jobs.values().some((job) => job.sequence === sequence)) return;
    const { promise, resolve } = Promise.withResolvers<void>();
    this.#onJoin = resolve;
    using _timer = setTimeout(resolve, timeoutMs);
    await promise;
  }
}
