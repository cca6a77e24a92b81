import { JetStreamApiError } from "@nats-io/jetstream";
import { ToolyardError } from "@toolyard/errors";
import type { Logger } from "@toolyard/logging";
import { objectKeys, type Store } from "@toolyard/store";
import { type Bus, MAX_INLINE_BYTES } from "./bus.ts";
import type { JobResult } from "./events.ts";
import { type Job, type JobOrigin, SCHEMA_VERSION } from "./job.ts";
import { JobWatch } from "./job-watch.ts";
import { Presence } from "./presence.ts";
import { Results } from "./results.ts";
import { subjects } from "./subjects.ts";

export interface RunOptions {
  /** Aborting cancels the job, and `run` rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
  /** Called once the queue has the job. An error after this must not be retried blindly: the code may have run. */
  onAccepted?: (() => void) | undefined;
  /** Gets the whole output in order, each part once; as it is written if the job has `stream_output`. */
  onOutput?: ((text: string) => void) | undefined;
}

/** JetStream's code for a message that a stream at its limits refused. */
const STREAM_STORE_FAILED = 10077;
/** What queueing, moving files and an executor's death may add to a job's own time limit. */
const WAIT_ALLOWANCE_MS = 10 * 60_000;

/** Sends jobs and follows them to their end. */
export class JobClient implements Disposable {
  readonly presence: Presence;
  readonly results: Results;
  readonly #bus: Bus;
  readonly #store: Store;
  readonly #log: Logger;

  constructor(bus: Bus, store: Store, log: Logger) {
    this.#bus = bus;
    this.#store = store;
    this.#log = log;
    this.presence = new Presence(bus);
    this.results = new Results(bus, store);
  }

  canRunJobs(pool: string): boolean {
    return this.#bus.connected && this.presence.canRunJobs(pool);
  }

  async submit(origin: JobOrigin, job: Job): Promise<void> {
    if (!this.canRunJobs(origin.pool)) {
      throw new ToolyardError("unavailable", `No executor is serving the pool "${origin.pool}".`, {
        retryAfterSeconds: 2,
      });
    }
    let payload = Buffer.from(JSON.stringify(job));
    if (payload.length > MAX_INLINE_BYTES) {
      await this.#store.put(objectKeys.job(origin.workspace, job.id), payload);
      payload = Buffer.from(JSON.stringify({ v: SCHEMA_VERSION, id: job.id, stored: true }));
    }
    try {
      await this.#bus.jetstream.publish(subjects.job(origin), payload);
    } catch (cause) {
      if (cause instanceof JetStreamApiError && cause.code === STREAM_STORE_FAILED) {
        throw new ToolyardError("rate_limited", "The job queue is full (TOOLYARD_MAX_QUEUED_JOBS).", {
          cause,
          retryAfterSeconds: 1,
        });
      }
      // The queue may have the job all the same.
      this.#cancelInBackground(origin, job);
      throw new ToolyardError("unavailable", "The job queue does not answer.", { cause, retryAfterSeconds: 2 });
    }
  }

  async run(origin: JobOrigin, job: Job, { signal, onAccepted, onOutput }: RunOptions = {}): Promise<JobResult> {
    signal?.throwIfAborted();
    const patienceMs = job.total_timeout_seconds * 1000 + WAIT_ALLOWANCE_MS;
    using watch = new JobWatch(this.#bus, this.results, origin.workspace, job.id, { signal, onOutput, patienceMs });
    await this.submit(origin, job);
    onAccepted?.();
    try {
      return await watch.result();
    } catch (error) {
      this.#cancelInBackground(origin, job);
      throw error;
    }
  }

  /**
   * An executor that holds the job stops it and reports what it had done by then.
   * If none does, the job is still queued and is ended here; executors skip a job that has a result.
   */
  async cancel(origin: JobOrigin, job: Pick<Job, "id">): Promise<void> {
    const subject = subjects.cancel(origin.workspace, job.id);
    const isHeld = await this.#bus.connection.request(subject, "", { timeout: 1000 }).then(
      () => true,
      () => false,
    );
    if (isHeld) return;
    const now = Date.now();
    await this.results.offer(origin.workspace, {
      v: SCHEMA_VERSION,
      id: job.id,
      pool: origin.pool,
      key_id: origin.keyId,
      attempt: 0,
      status: "cancelled",
      exit_code: null,
      error: null,
      blocks: [],
      files: [],
      tools: [],
      queued_at: now,
      started_at: null,
      finished_at: now,
      transcript: { output: "", job_json: null },
    });
  }

  #cancelInBackground(origin: JobOrigin, job: Job): void {
    this.cancel(origin, job).catch((err: unknown) => this.#log.warn({ err, job_id: job.id }, "could not cancel a job"));
  }

  [Symbol.dispose](): void {
    this.presence[Symbol.dispose]();
  }
}
