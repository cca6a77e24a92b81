import { setTimeout as sleep } from "node:timers/promises";
import { type Job, type JobResult, producedFileId } from "@toolyard/jobs";
import type { Logger } from "@toolyard/logging";
import { metrics, tracing } from "@toolyard/telemetry";
import type { Containers } from "../containers/containers.ts";
import { ProducedFiles } from "../files/produced-files.ts";
import { CANCELLED, type StopReason, stopReason } from "../jobs/attempt.ts";
import type { Cancellations } from "./cancellations.ts";
import type { Capacity } from "./capacity.ts";
import { claimJob } from "./claims.ts";
import { awaitTurn, type TurnOutcome } from "./container-turn.ts";
import { traceResult } from "./job-spans.ts";
import type { LargeJobs } from "./large-jobs.ts";
import { keepLease } from "./lease.ts";
import type { Quarantine } from "./quarantine.ts";
import type { QueuedJob } from "./queued-job.ts";
import { readJob } from "./read-job.ts";
import { errorResultOf, offerResult, resultOf } from "./result.ts";
import { decideRetry, RETRY_AT_ONCE, type Retry, retryLater } from "./retry.ts";
import { type AttemptDependencies, type AttemptEnd, runAttempt } from "./run-attempt.ts";

export interface DeliveryDependencies extends AttemptDependencies {
  capacity: Capacity;
  largeJobs: LargeJobs;
  cancellations: Cancellations;
  containers: Containers;
  quarantine: Quarantine;
  log: Logger;
}

/** What is to become of the message. A job is `superseded` if another delivery or a cancellation gives its result. */
type Settlement = { kind: "reported" } | { kind: "superseded" } | { kind: "handed_over" } | Retry;

/** Acknowledging a job and tearing its sandbox down wait this long, or they would compete with its result. */
const TEARDOWN_DELAY_MS = 2;

/** Takes one message from the queue through its steps: wait, claim, admit, run, offer the result, acknowledge. */
export class Delivery {
  readonly #dependencies: DeliveryDependencies;
  readonly #queued: QueuedJob;
  readonly #produced: ProducedFiles;
  readonly #stop = new AbortController();
  readonly #resources = new DisposableStack();
  /** The job, once it has been admitted. */
  #job: Job | undefined;

  constructor(dependencies: DeliveryDependencies, queued: QueuedJob) {
    const { message, origin, envelope, attempt } = queued;
    this.#dependencies = dependencies;
    this.#queued = queued;
    // A file's id has the message's number in it, since a job's id can be used again after 24 hours.
    this.#produced = new ProducedFiles(dependencies.store, origin.workspace, (index) =>
      producedFileId(envelope.id, `${message.seq}x${attempt}`, index),
    );
  }

  /** Ends the run and gives the job back to the queue, for an executor that cannot wait for it. */
  handBack(): void {
    this.#stop.abort("handed_back" satisfies StopReason);
  }

  /** Never rejects: a job that could not be finished goes back to the queue. */
  async handle(): Promise<void> {
    const { message, attempt } = this.#queued;
    using _lease = keepLease(message);
    await this.#settle(await this.#waitAndRun().catch((error: unknown) => retryLater(error, attempt)));
    setTimeout(() => this.#resources.dispose(), TEARDOWN_DELAY_MS);
  }

  /** A job takes its place last, so that other jobs pass one that waits for its container or for memory. */
  async #waitAndRun(): Promise<Settlement> {
    const { capacity, largeJobs, settings } = this.#dependencies;
    const { envelope, origin, stored, attempt } = this.#queued;
    const { signal } = this.#stop;
    // A job that is out of attempts is ended here, since its container may be what cannot be reached.
    const containerId = attempt <= settings.TOOLYARD_MAX_ATTEMPTS && envelope.container;
    const wait = containerId ? await awaitTurn(this.#dependencies, this.#queued, containerId, signal) : undefined;
    if (wait?.kind === "handed_over") return wait;
    if (wait?.kind === "stopped") return RETRY_AT_ONCE;
    using _turn = wait?.kind === "granted" ? wait.turn : undefined;
    using memory = stored && (await largeJobs.reserve(origin.keyId, stored.objectKey, signal));
    if (stored && !memory) return RETRY_AT_ONCE;
    using place = await capacity.enter({ hasWaited: Boolean(wait || stored), signal });
    return place ? await this.#run(wait) : RETRY_AT_ONCE;
  }

  async #run(wait: TurnOutcome | undefined): Promise<Settlement> {
    const { results, cancellations } = this.#dependencies;
    const { origin, envelope, attempt } = this.#queued;
    if (!(await claimJob(results, this.#queued))) return { kind: "superseded" };
    using _cancellable = cancellations.watch(origin.workspace, envelope.id, this.#stop);
    const end = await this.#attempt(wait).catch((error: unknown): AttemptEnd => ({ kind: "error", error }));
    if (end.kind === "finished") return await this.#report(end.result, wait);
    await this.#produced.discard();
    const decision = decideRetry(end, attempt);
    if (decision.kind === "retry") return decision;
    return await this.#report(errorResultOf(this.#queued, this.#job, decision), wait);
  }

  async #attempt(wait: TurnOutcome | undefined): Promise<AttemptEnd> {
    const { quarantine, settings } = this.#dependencies;
    const [queued, stop, resources] = [this.#queued, this.#stop, this.#resources];
    const maxAttempts = settings.TOOLYARD_MAX_ATTEMPTS;
    if (queued.attempt > maxAttempts) return { kind: "out_of_attempts", maxAttempts };
    const clearance = await quarantine.clear(queued, stop.signal);
    if (clearance.kind === "killed_its_executor") return clearance;
    resources.use(clearance);
    if (stopReason(stop.signal) === "handed_back") return { kind: "handed_back" };
    // The job's cancellation has overtaken it, so it never starts.
    if (stop.signal.aborted) return { kind: "finished", result: resultOf(queued, undefined, CANCELLED) };
    this.#job = await readJob(this.#dependencies, queued.origin, queued.envelope);
    if (wait?.kind === "refused") return { kind: "error", error: wait.error };
    const turn = wait?.kind === "granted" ? wait.turn : undefined;
    return runAttempt(this.#dependencies, queued, this.#job, { turn, stop, resources, produced: this.#produced });
  }

  async #report(result: JobResult, wait: TurnOutcome | undefined): Promise<Settlement> {
    const { results, log } = this.#dependencies;
    const isKept = await offerResult(results, this.#queued, result, this.#stop.signal);
    if (wait?.kind === "granted") wait.turn.noteReported(result.id);
    if (!isKept) {
      await this.#produced.discard();
      return { kind: "superseded" };
    }
    metrics?.countJob(result);
    if (tracing) traceResult(tracing, result);
    const { status, exit_code } = result;
    this.#resources.defer(() => log.info({ ...this.#logFields(), status, exit_code }, "finished a job"));
    return { kind: "reported" };
  }

  async #settle(settlement: Settlement): Promise<void> {
    const { capacity, quarantine, store, log } = this.#dependencies;
    const { message, stored } = this.#queued;
    switch (settlement.kind) {
      case "handed_over":
        return;
      case "reported":
        // A busy executor gains nothing by the delay.
        if (capacity.runningJobs === 0) await sleep(TEARDOWN_DELAY_MS);
        return message.ack();
      case "superseded":
        message.ack();
        if (stored) await store.remove(stored.objectKey).catch(() => {});
        return;
      case "retry": {
        const { cause: err, delayMs } = settlement;
        if (err) log.warn({ ...this.#logFields(), err }, "could not finish a job; it will be tried again");
        tracing?.fail(tracing.current, "requeued");
        await quarantine.noteReturned(this.#queued);
        return message.nak(delayMs);
      }
    }
  }

  #logFields(): object {
    return { job_id: this.#queued.envelope.id, request_id: this.#job?.request_id, attempt: this.#queued.attempt };
  }
}
