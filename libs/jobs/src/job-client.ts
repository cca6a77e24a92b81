import { ToolyardError } from "@toolyard/errors";
import type { Logger } from "@toolyard/logging";
import { objectKeys, type Store } from "@toolyard/store";
import { type Bus, MAX_INLINE_BYTES } from "./bus.ts";
import type { ExecutorEvent, JobResult } from "./events.ts";
import type { PendingJob } from "./execution.ts";
import { randomHex } from "./ids.ts";
import { containerOf, type Job, type JobOrigin, jobToJson } from "./job.ts";
import { JobWatch, type WatchOptions } from "./job-watch.ts";
import { isOpenTo, Presence } from "./presence.ts";
import { Results } from "./results.ts";
import { isStreamFull } from "./stream-health.ts";
import { subjects } from "./subjects.ts";
import { withTrace } from "./trace-headers.ts";
import { SCHEMA_VERSION } from "./versions.ts";

export type { WatchOptions };

export interface RunOptions extends Pick<WatchOptions, "signal" | "onOutput" | "reserve"> {
  /** Called once the queue has the job. An error after this must not be retried blindly: the code may have run. */
  onAccepted?: (() => void) | undefined;
}

/** What queueing, moving files and an executor's death may add to a job's own time limit. */
const WAIT_ALLOWANCE_MS = 10 * 60_000;
/** Long enough for an executor or NATS to be started again. */
const OUTAGE_ALLOWANCE_MS = 45_000;
const QUEUE_IS_SILENT = "The job queue does not answer.";

/** Sends jobs, for a service that has checked their key, and follows them to their end. */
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

  /** In any pool, if none is given. */
  canRunJobs(pool?: string): boolean {
    return this.#bus.connected && this.presence.list(pool).some((executor) => executor.accepting);
  }

  /** One that would take this workspace's job. */
  executorFor(workspace: string, pool: string): ExecutorEvent {
    const executors = this.#bus.connected ? this.presence.list(pool) : [];
    if (executors.some((executor) => !isOpenTo(executor, workspace))) {
      throw new ToolyardError("forbidden", `This workspace may not use the pool "${pool}".`, { param: "pool" });
    }
    const executor = executors.find(({ accepting }) => accepting);
    if (executor) return executor;
    throw new ToolyardError("unavailable", this.#whyUnserved(workspace, pool), { retryAfterSeconds: 2 });
  }

  /** A mistyped pool cannot be told from one whose executors are down, so the caller is given the others' names. */
  #whyUnserved(workspace: string, pool: string): string {
    if (!this.#bus.connected) return QUEUE_IS_SILENT;
    if (this.presence.list(pool).length > 0) return `Every executor of the pool "${pool}" is draining.`;
    const usable = this.presence.list().filter((executor) => isOpenTo(executor, workspace));
    const names = [...new Set(usable.map((executor) => executor.pool))].sort().join(", ");
    return `No executor is serving the pool "${pool}".${names && ` This workspace can use: ${names}.`}`;
  }

  async submit(origin: JobOrigin, job: Job): Promise<void> {
    const { pool, workspace } = origin;
    // A job is refused rather than left to wait in a pool that nobody serves.
    this.executorFor(workspace, pool);
    let payload = Buffer.from(jobToJson(job));
    const stored = payload.length > MAX_INLINE_BYTES ? randomHex() : undefined;
    if (stored) {
      // The registry flushes it if the caller does not wait.
      await this.#store.put(objectKeys.job(workspace, stored), payload, { flush: false });
      payload = Buffer.from(
        JSON.stringify({
          v: job.v,
          id: job.id,
          label: job.label,
          may_repeat: job.may_repeat,
          container: containerOf(job),
          stored,
        }),
      );
    }
    try {
      await this.#bus.jetstream.publish(subjects.checkedJob(origin, job.v), payload, withTrace());
    } catch (cause) {
      if (isStreamFull(cause)) {
        if (stored) await this.#store.remove(objectKeys.job(workspace, stored));
        const message = cause.message.includes("per subject")
          ? "This key has as many jobs queued or running as it may (TOOLYARD_MAX_JOBS_PER_KEY)."
          : "The job queue is full (TOOLYARD_MAX_QUEUED_JOBS).";
        throw new ToolyardError("rate_limited", message, { retryAfterSeconds: 1 });
      }
      // The queue may have the job all the same.
      this.abandon(origin, job);
      throw new ToolyardError("unavailable", QUEUE_IS_SILENT, { cause, retryAfterSeconds: 2 });
    }
  }

  /** The caller disposes of the watch. It gives up if the pool stays without executors. */
  watch(
    { workspace, pool }: JobOrigin,
    jobId: string,
    options: WatchOptions,
    deadline = Number.POSITIVE_INFINITY,
  ): JobWatch {
    let servedAt = performance.now();
    const throwIfOverdue = (): void => {
      const now = performance.now();
      if (this.presence.list(pool).length > 0) servedAt = now;
      if (now > deadline) throw new ToolyardError("deadline_exceeded", "No executor finished the job in time.");
      if (now - servedAt > OUTAGE_ALLOWANCE_MS)
        throw new ToolyardError("unavailable", `The pool "${pool}" has lost its executors.`);
    };
    return new JobWatch(this.#bus, this.results, workspace, jobId, { ...options, throwIfOverdue });
  }

  /** Sends a job and waits for it. If the wait is aborted or fails, the job is cancelled, unless it can be sent again. */
  async run(origin: JobOrigin, job: Job, { onAccepted, ...watching }: RunOptions = {}): Promise<JobResult> {
    watching.signal?.throwIfAborted();
    const deadline = performance.now() + job.total_timeout_seconds * 1000 + WAIT_ALLOWANCE_MS;
    using watch = this.watch(origin, job.id, watching, deadline);
    await this.submit(origin, job);
    onAccepted?.();
    if (job.may_repeat) void watch.poll();
    try {
      return (await watch.result()) as JobResult;
    } catch (error) {
      this.abandon(origin, job);
      throw error;
    }
  }

  /**
   * An executor that holds the job stops it and reports what it had done by then.
   * If none does, the job is still queued and is ended here; executors skip a job that has a result.
   */
  async cancel(workspace: string, job: Omit<PendingJob, "status">): Promise<void> {
    const isHeld = await this.#bus.connection.request(subjects.cancel(workspace, job.id), "", { timeout: 1000 }).then(
      () => true,
      () => false,
    );
    if (isHeld) return;
    await this.results.offer(workspace, {
      ...job,
      v: SCHEMA_VERSION,
      attempt: 0,
      status: "cancelled",
      exit_code: null,
      error: null,
      blocks: [],
      files: [],
      tools: [],
      finished_at: Date.now(),
      transcript: { output: "", job_json: null },
    });
  }

  /** Cancels a job whose caller gets an error. One with the caller's own id is left, for the caller to send again. */
  abandon({ workspace, pool, keyId }: JobOrigin, { id, label, may_repeat }: Job): void {
    if (may_repeat) return;
    this.cancel(workspace, { id, label, pool, key_id: keyId, queued_at: Date.now(), started_at: null }).catch(
      (err: unknown) => this.#log.warn({ err, job_id: id }, "could not cancel a job"),
    );
  }

  [Symbol.dispose](): void {
    this.presence[Symbol.dispose]();
  }
}
