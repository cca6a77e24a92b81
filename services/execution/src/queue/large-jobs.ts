import { defaultBudgetBytes, MemoryBudget } from "@toolyard/jobs/memory-budget";
import type { Store } from "@toolyard/store";

/** Bounds the jobs from the object store that an executor holds together. Each takes several times its size. */
export class LargeJobs {
  readonly #budget = new MemoryBudget(defaultBudgetBytes());
  readonly #stopping = new AbortController();
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Waits for memory, which is held until the result is disposed. It gives nothing if the wait is ended first. */
  async reserve(keyId: string, objectKey: string, signal: AbortSignal): Promise<Disposable | undefined> {
    // A fault of the store is reported later, when the job is read.
    const bytes = await this.#store.sizeOf(objectKey).catch(() => 0);
    return this.#budget.take(keyId, bytes, AbortSignal.any([signal, this.#stopping.signal])).catch(() => undefined);
  }

  /** Ends every wait, so that a stopping executor leaves those jobs to the others. */
  stop(): void {
    this.#stopping.abort();
  }
}
