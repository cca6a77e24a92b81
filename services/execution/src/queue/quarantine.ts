import type { Results } from "@toolyard/jobs";
import PQueue from "p-queue";
import type { QueuedJob } from "./queued-job.ts";

/** One death is usually the machine's. A job that has seen two may be their cause. */
const DEATHS_BEFORE_SUSPICION = 2;

export type Clearance = ({ kind: "may_run" } & Disposable) | { kind: "killed_its_executor" };

const UNSUSPECTED: Clearance = { kind: "may_run", [Symbol.dispose]() {} };

/**
 * Finds the job that kills executors. It comes back together with the jobs that died beside it, so all of them are
 * suspects, and suspects run one at a time. The one whose executor dies again is ended, and the others can finish.
 */
export class Quarantine {
  readonly #results: Results;
  readonly #suspects = new PQueue({ concurrency: 1 });

  constructor(results: Results) {
    this.#results = results;
  }

  /** A suspect waits for its turn, which lasts until the clearance is disposed. An aborted job waits no longer. */
  async clear(job: QueuedJob, signal: AbortSignal): Promise<Clearance> {
    if (job.attempt <= DEATHS_BEFORE_SUSPICION) return UNSUSPECTED;
    let deaths = 0;
    for (let attempt = 1; attempt < job.attempt; attempt++) {
      if (await this.#hasMark({ ...job, attempt }, "returned")) continue;
      if (await this.#hasMark({ ...job, attempt }, "suspect")) return { kind: "killed_its_executor" };
      deaths++;
    }
    if (deaths < DEATHS_BEFORE_SUSPICION) return UNSUSPECTED;

    const [began, ended] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
    const holdTurn = (): Promise<void> => {
      began.resolve();
      return ended.promise;
    };
    await Promise.race([began.promise, this.#suspects.add(holdTurn, { signal }).catch(() => {})]);
    using turn = new DisposableStack();
    turn.defer(ended.resolve);
    await this.#mark(job, "suspect");
    const owned = turn.move();
    return { kind: "may_run", [Symbol.dispose]: () => owned.dispose() };
  }

  /** Records that this attempt ended with a living executor, which gave the job back to the queue. */
  async noteReturned(job: QueuedJob): Promise<void> {
    // If NATS is away, the attempt counts as a death.
    await this.#mark(job, "returned").catch(() => {});
  }

  async #mark({ origin, envelope, attempt }: QueuedJob, mark: Mark): Promise<void> {
    await this.#results.claim(origin.workspace, `${envelope.id}~${mark}-${attempt}`, attempt);
  }

  async #hasMark({ origin, envelope, attempt }: QueuedJob, mark: Mark): Promise<boolean> {
    return (await this.#results.findClaim(origin.workspace, `${envelope.id}~${mark}-${attempt}`)) !== undefined;
  }
}

type Mark = "returned" | "suspect";
