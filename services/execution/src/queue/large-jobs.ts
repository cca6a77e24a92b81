import { envelopeOf, originOfJobSubject } from "@toolyard/jobs";
import { defaultBudgetBytes, MemoryBudget } from "@toolyard/jobs/memory-budget";
import { objectKeys, type Store } from "@toolyard/store";
import { LEASE_MS } from "./delivery.ts";
import type { QueuedJob } from "./handover.ts";

/** Bounds the jobs from the object store that an executor holds together. Each takes several times its size. */
export class LargeJobs {
  readonly #budget = new MemoryBudget(defaultBudgetBytes());
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Gives nothing for a job that need not wait. A container's job never does, since a later one would overtake it. */
  awaitTurn(message: QueuedJob, signal: AbortSignal): Promise<Disposable> | undefined {
    const text = message.string();
    if (!text.includes('"stored"')) return undefined;
    const { stored, container } = envelopeOf(text, message.seq);
    const { workspace, keyId, isChecked } = originOfJobSubject(message.subject);
    if (!stored || !isChecked || container) return undefined;
    return this.#take(message, keyId, objectKeys.job(workspace, stored), signal);
  }

  async #take(message: QueuedJob, keyId: string, objectKey: string, signal: AbortSignal): Promise<Disposable> {
    using _lease = setInterval(() => message.working(), LEASE_MS / 4);
    // The delivery reports a fault of the store, when it reads the job.
    const bytes = await this.#store.sizeOf(objectKey).catch(() => 0);
    return await this.#budget.take(keyId, bytes, signal);
  }
}
