import { addAbortListener } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { httpStatusByCode, ToolyardError } from "@toolyard/errors";
import {
  type Bus,
  type Envelope,
  envelopeOf,
  isStreamFull,
  type Job,
  type JobResult,
  jobToJson,
  networkClaimOf,
  originOfJobSubject,
  producedFileId,
  type Results,
  SCHEMA_VERSION,
} from "@toolyard/jobs";
import type { Logger } from "@toolyard/logging";
import { objectKeys } from "@toolyard/store";
import { metrics, tracing } from "@toolyard/telemetry";
import type { Containers, Turn } from "../containers/containers.ts";
import type { HeldContainer } from "../containers/held-container.ts";
import { ProducedFiles } from "../files/produced-files.ts";
import { type Dependencies, type Outcome, outputLimit, type StopReason, sandboxLimits } from "../jobs/attempt.ts";
import { newBudget } from "../jobs/budget.ts";
import { runJob } from "../jobs/run-job.ts";
import { JobNetwork } from "../network/access.ts";
import type { PlatformAddresses } from "../network/platform.ts";
import { Transcription, type Written } from "../output/transcription.ts";
import { admit, MalformedJob } from "./admission.ts";
import type { Cancellations } from "./cancellations.ts";
import { handOver, type QueuedJob } from "./handover.ts";
import { traceResult } from "./job-spans.ts";
import { ProgressEvents } from "./progress-events.ts";
import type { JobAttempt, Quarantine } from "./quarantine.ts";

export interface DeliveryContext extends Dependencies {
  bus: Bus;
  results: Results;
  cancellations: Cancellations;
  containers: Containers;
  quarantine: Quarantine;
  platform: PlatformAddresses;
  executorId: string;
  log: Logger;
}

const HANDED_BACK: StopReason = "handed_back";
const CONTAINER_DELETED: StopReason = "container_deleted";

export const LEASE_MS = 10_000;
/** A job that has waited less than this cannot have been ended by a cancellation that no executor answered. */
const FRESH_MS = 500;
const TEARDOWN_DELAY_MS = 2;
/** A finished job's result is worth keeping through a restart of NATS or of the store. */
const OFFER_PATIENCE_MS = 30_000;
const OFFER_RETRY_MS = 500;
/** Five attempts then outlast a restart of the store or the registry. */
const LONGEST_PAUSE_MS = 60_000;
const HANDOVER_RETRY_MS = 250;

/** One message from the queue, taken to its one result: store the files, offer the result, then acknowledge. */
export class Delivery {
  readonly #context: DeliveryContext;
  readonly #message: QueuedJob;
  readonly #origin: ReturnType<typeof originOfJobSubject>;
  readonly #envelope: Envelope;
  readonly #attempt: number;
  readonly #isAlone: boolean;
  readonly #produced: ProducedFiles;
  readonly #stop = new AbortController();
  #job: Job | undefined;
  /** The object that holds a large job. It is this delivery's to remove, until a result passes it on to the registry. */
  #storedJob: string | undefined;

  constructor(context: DeliveryContext, message: QueuedJob, isAlone: boolean) {
    this.#isAlone = isAlone;
    this.#context = context;
    this.#message = message;
    this.#origin = originOfJobSubject(message.subject);
    this.#attempt = message.info.deliveryCount;
    this.#envelope = envelopeOf(message.string(), message.seq);
    this.#storedJob = this.#origin.isChecked ? this.#envelope.stored : undefined;
    // With the message's number, since an id can be used again after 24 hours.
    this.#produced = new ProducedFiles(context.store, this.#origin.workspace, (index) =>
      producedFileId(this.#envelope.id, `${message.seq}x${this.#attempt}`, index),
    );
  }

  /** Ends the run and gives the job back to the queue, for an executor that cannot wait for it. */
  handBack(): void {
    this.#stop.abort(HANDED_BACK);
  }

  /** Never rejects: a job that could not be finished goes back to the queue. */
  async handle(): Promise<void> {
    const { log, store } = this.#context;
    const { workspace } = this.#origin;
    const { container } = this.#envelope;
    const resources = new DisposableStack();
    using _lease = setInterval(() => this.#message.working(), LEASE_MS / 4);
    try {
      const turn = container === undefined ? undefined : await this.#awaitTurn(container);
      if (turn === "handed over") return;
      {
        using _turn = turn instanceof ToolyardError ? undefined : turn;
        if (await this.#isStillToDo()) await this.#finish(resources, turn);
      }
      // The acknowledgement would compete with the result. Under load, freeing the job's place matters more.
      if (this.#isAlone) await sleep(TEARDOWN_DELAY_MS);
      this.#message.ack();
      if (this.#storedJob) await store.remove(objectKeys.job(workspace, this.#storedJob)).catch(() => {});
    } catch (err) {
      if (err !== HANDED_BACK)
        log.warn({ ...this.#logFields(), err }, "could not finish a job; it will be tried again");
      tracing?.fail(tracing.current, "requeued");
      await this.#context.quarantine.noteReturned(this.#jobAttempt());
      this.#message.nak(err === HANDED_BACK ? undefined : Math.min(250 * 4 ** this.#attempt, LONGEST_PAUSE_MS));
    }
    // Tearing the sandbox down would compete with the result on its way to the client.
    setTimeout(() => resources.dispose(), TEARDOWN_DELAY_MS);
  }

  /** An error is why the job may not have the container. While its holder is gone, this waits for the lease to end. */
  async #awaitTurn(id: string): Promise<Turn | ToolyardError | "handed over"> {
    const { containers, bus } = this.#context;
    for (; this.#attempt <= this.#context.settings.TOOLYARD_MAX_ATTEMPTS; await sleep(HANDOVER_RETRY_MS)) {
      this.#stop.signal.throwIfAborted();
      const turn = await containers.takeTurn(this.#origin, id).catch(callersFault);
      if (typeof turn !== "string") return turn;
      if (await handOver(bus, turn, this.#message)) return "handed over";
    }
    return new ToolyardError("unavailable", "The job's container could not be reached.");
  }

  /** A job with a new random id, on its first delivery, needs no question asked. */
  async #isStillToDo(): Promise<boolean> {
    const { results } = this.#context;
    const { workspace, isChecked } = this.#origin;
    const { id, may_repeat } = this.#envelope;
    const mayBeRepeated = may_repeat || !isChecked;
    if (!mayBeRepeated && this.#attempt === 1 && Date.now() - this.#message.time.getTime() < FRESH_MS) return true;
    if (await results.find(workspace, id)) return false;
    return !mayBeRepeated || results.claim(workspace, id, this.#message.seq);
  }

  async #finish(resources: DisposableStack, turn: Turn | ToolyardError | undefined): Promise<void> {
    using _cancellable = this.#context.cancellations.watch(this.#origin.workspace, this.#envelope.id, this.#stop);
    const result = await this.#decide(resources, turn).catch(async (error: unknown) => {
      await this.#produced.discard();
      return this.#withoutRun("failed", callersFault(error), error instanceof MalformedJob);
    });
    const isKept = await this.#offer(result);
    if (!(turn instanceof ToolyardError)) turn?.container.files.unreportedJobs.delete(result.id);
    if (!isKept) return this.#produced.discard();
    this.#storedJob = undefined;
    metrics?.countJob(result);
    if (tracing) traceResult(tracing, result);
    const { status, exit_code } = result;
    resources.defer(() => this.#context.log.info({ ...this.#logFields(), status, exit_code }, "finished a job"));
  }

  async #offer(result: JobResult): Promise<boolean> {
    let giveUpAt = performance.now() + OFFER_PATIENCE_MS;
    for (;;) {
      try {
        return await this.#context.results.offer(this.#origin.workspace, result, this.#storedJob);
      } catch (error) {
        // The stream has room again once a registry has recorded what it holds. Running the job anew would not help.
        if (isStreamFull(error)) giveUpAt = performance.now() + OFFER_PATIENCE_MS;
        if (performance.now() > giveUpAt || this.#stop.signal.reason === HANDED_BACK) throw error;
        await sleep(OFFER_RETRY_MS);
      }
    }
  }

  async #decide(resources: DisposableStack, turn: Turn | ToolyardError | undefined): Promise<JobResult> {
    const { bus, settings } = this.#context;
    const origin = this.#origin;
    if (this.#attempt > settings.TOOLYARD_MAX_ATTEMPTS) {
      const message = `The job was started ${settings.TOOLYARD_MAX_ATTEMPTS} times, and no executor could finish it.`;
      return this.#withoutRun("lost", new ToolyardError("unavailable", message), true);
    }
    const clearance = await this.#context.quarantine.clear(this.#jobAttempt(), this.#stop.signal);
    if (clearance.kind === "killed_its_executor") {
      const message = "Executors died three times while they ran this job, so it is not started again.";
      return this.#withoutRun("lost", new ToolyardError("unavailable", message), true);
    }
    resources.use(clearance);
    if (this.#stop.signal.aborted) {
      if (this.#stop.signal.reason === HANDED_BACK) throw HANDED_BACK;
      // Its cancellation has overtaken it, so it never starts.
      return this.#result({ status: "cancelled", exit_code: null, blocks: [], files: [] }, { output: "" }, null);
    }
    const job = await admit(this.#context, origin, this.#envelope);
    this.#job = job;
    if (turn instanceof ToolyardError) throw turn;
    const container = turn?.container;
    using _onDeletion = turn && addAbortListener(turn.deleted, () => this.#stop.abort(CONTAINER_DELETED));
    const effects = (this.#attempt > 1 || container) && (await this.#earlierEffects(job, container));
    if (effects)
      return this.#withoutRun(
        "lost",
        new ToolyardError("unavailable", `The job's executor was lost after ${effects}.`),
        true,
      );
    const network = new JobNetwork(this.#context.platform, () => this.#claimNetwork(job));
    const startedAt = Date.now();
    using events = new ProgressEvents(bus, origin, job.id, this.#attempt);
    const output = new Transcription(
      outputLimit(settings, job),
      job,
      (text) => job.stream_output && events.addOutput(text),
    );
    const { signal } = this.#stop;
    const attempt = {
      origin,
      output,
      network,
      container,
      produced: this.#produced,
      budget: newBudget(settings),
      limits: sandboxLimits(settings, job, container),
      startedAt: performance.now(),
      signal,
      resources,
    };
    const blocksBefore = container?.blocksRun;
    try {
      const outcome = await runJob(this.#context, attempt, job);
      if (outcome.status === "cancelled" && signal.reason === HANDED_BACK) throw HANDED_BACK;
      return {
        ...this.#result(outcome, output.finish(), startedAt),
        refusals: network.refusals.length > 0 ? network.refusals : undefined,
        container: container && { id: container.id, variables_lost: container.variablesLost },
      };
    } catch (error) {
      // The job may run again, and must not find what it has half done.
      if (container?.blocksRun !== blocksBefore) container?.reset();
      throw error;
    }
  }

  /** What an earlier attempt has done that must not be done twice. After a power cut, attempts count from 1 again. */
  async #earlierEffects(job: Job, container: HeldContainer | undefined): Promise<string | undefined> {
    if (container?.files.unreportedJobs.has(job.id)) return "its container had taken its changes";
    const hasUsedNetwork =
      this.#attempt > 1 &&
      !job.safe_to_repeat &&
      (await this.#context.results.findClaim(this.#origin.workspace, networkClaimOf(job.id)));
    return hasUsedNetwork ? "it had used the network, and it is not marked safe_to_repeat" : undefined;
  }

  /** Only one attempt gets the network, also if a frozen executor wakes up. */
  async #claimNetwork(job: Job): Promise<void> {
    if (
      job.safe_to_repeat ||
      (await this.#context.results.claim(this.#origin.workspace, networkClaimOf(job.id), this.#attempt))
    )
      return;
    this.handBack();
    throw new Error("another attempt at the job has used the network");
  }

  #withoutRun(status: "failed" | "lost", { code, message }: ToolyardError, isDeadLetter: boolean): JobResult {
    const result = this.#result({ status, exit_code: null, blocks: [], files: [] }, { output: "" }, null);
    if (isDeadLetter) result.transcript.job_json = this.#message.string();
    return { ...result, error: { code, message }, is_dead_letter: isDeadLetter || undefined };
  }

  #result(
    { returned, cases, results, tools = [], ...outcome }: Outcome,
    written: Written,
    startedAt: number | null,
  ): JobResult {
    const { id, label, isPrivate } = this.#envelope;
    const is_private = isPrivate || this.#job?.store === false;
    return {
      v: SCHEMA_VERSION,
      id,
      request_id: this.#job?.request_id,
      label,
      pool: this.#origin.pool,
      key_id: this.#origin.keyId,
      attempt: this.#attempt,
      ...outcome,
      tools,
      error: null,
      queued_at: this.#message.time.getTime(),
      started_at: startedAt,
      finished_at: Date.now(),
      is_private: is_private || undefined,
      transcript: {
        ...written,
        job_json: this.#job && !is_private ? jobToJson(this.#job) : null,
        returned,
        results,
        cases,
      },
    };
  }

  #jobAttempt(): JobAttempt {
    return { workspace: this.#origin.workspace, jobId: this.#envelope.id, attempt: this.#attempt };
  }

  #logFields(): object {
    return { job_id: this.#envelope.id, request_id: this.#job?.request_id, attempt: this.#attempt };
  }
}

/** Any other error is thrown on, and the job is tried again. */
function callersFault(error: unknown): ToolyardError {
  if (error instanceof ToolyardError && httpStatusByCode[error.code] < 500) return error;
  throw error;
}
