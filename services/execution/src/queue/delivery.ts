import type { JsMsg } from "@nats-io/jetstream";
import { httpStatusByCode, ToolyardError } from "@toolyard/errors";
import { mayBeInexact, parseExact } from "@toolyard/exact-json";
import {
  type Bus,
  type Job,
  type JobOrigin,
  type JobResult,
  jobSchema,
  originOfJobSubject,
  producedFileId,
  type Results,
  SCHEMA_VERSION,
  storedJobSchema,
  tokenSchema,
} from "@toolyard/jobs";
import type { Logger } from "@toolyard/logging";
import { objectKeys } from "@toolyard/store";
import { z } from "zod";
import type { Outcome, RunContext } from "../jobs/attempt.ts";
import { Output } from "../jobs/output.ts";
import { ProducedFiles } from "../jobs/produced-files.ts";
import { runJob } from "../jobs/run-job.ts";
import type { Cancellations } from "./cancellations.ts";
import { ProgressEvents } from "./progress-events.ts";

export interface DeliveryContext extends RunContext {
  bus: Bus;
  results: Results;
  cancellations: Cancellations;
  log: Logger;
}

export const LEASE_MS = 10_000;
const MAX_ATTEMPTS = 5;
/** A job that has waited less than this cannot have been ended by a cancellation that no executor answered. */
const FRESH_MS = 500;
const TEARDOWN_DELAY_MS = 2;
const HANDED_BACK = Symbol("handed back");

const envelopeSchema = z.looseObject({ id: tokenSchema });

/** One message from the queue, taken to its one result: store the files, offer the result, then acknowledge. */
export class Delivery {
  readonly #context: DeliveryContext;
  readonly #message: JsMsg;
  readonly #origin: JobOrigin;
  readonly #body: z.output<typeof envelopeSchema>;
  readonly #attempt: number;
  readonly #produced: ProducedFiles;
  readonly #stop = new AbortController();
  #job: Job | undefined;

  constructor(context: DeliveryContext, message: JsMsg) {
    this.#context = context;
    this.#message = message;
    this.#origin = originOfJobSubject(message.subject);
    this.#attempt = message.info.deliveryCount;
    // A message without a usable id still gets a result, under a name that an operator can trace.
    this.#body = envelopeSchema.safeParse(parseJob(message.string())).data ?? { id: `malformed-${message.seq}` };
    this.#produced = new ProducedFiles(context.store, this.#origin.workspace, (index) =>
      producedFileId(this.#body.id, this.#attempt, index),
    );
  }

  /** Ends the run and gives the job back to the queue, for an executor that cannot wait for it. */
  handBack(): void {
    this.#stop.abort(HANDED_BACK);
  }

  /** Never rejects: a job that could not be finished goes back to the queue. */
  async handle(): Promise<void> {
    const { cancellations, log, store } = this.#context;
    const { workspace } = this.#origin;
    const resources = new DisposableStack();
    using _lease = setInterval(() => this.#message.working(), LEASE_MS / 4);
    using _cancellable = cancellations.watch(workspace, this.#body.id, this.#stop);
    try {
      if (!(await this.#hasResult())) await this.#finish(resources);
      this.#message.ack();
      if (this.#body.stored) await store.remove(objectKeys.job(workspace, this.#body.id)).catch(() => {});
    } catch (err) {
      if (err !== HANDED_BACK)
        log.warn({ ...this.#logFields(), err }, "could not finish a job; it will be tried again");
      this.#message.nak(err === HANDED_BACK ? undefined : Math.min(250 * 2 ** this.#attempt, LEASE_MS));
    }
    // Tearing the sandbox down would compete with the result on its way to the client.
    setTimeout(() => resources.dispose(), TEARDOWN_DELAY_MS);
  }

  async #hasResult(): Promise<boolean> {
    if (this.#attempt === 1 && Date.now() - this.#message.time.getTime() < FRESH_MS) return false;
    return (await this.#context.results.find(this.#origin.workspace, this.#body.id)) !== undefined;
  }

  async #finish(resources: DisposableStack): Promise<void> {
    const result = await this.#decide(resources).catch(async (error: unknown) => {
      await this.#produced.discard();
      const isCallersFault = error instanceof ToolyardError && httpStatusByCode[error.code] < 500;
      if (isCallersFault) return this.#withoutRun("failed", error);
      throw error;
    });
    if (!(await this.#context.results.offer(this.#origin.workspace, result))) return this.#produced.discard();
    const { status, exit_code } = result;
    resources.defer(() => this.#context.log.info({ ...this.#logFields(), status, exit_code }, "finished a job"));
  }

  async #decide(resources: DisposableStack): Promise<JobResult> {
    const { bus, settings } = this.#context;
    const { workspace } = this.#origin;
    const attempt = this.#attempt;
    if (attempt > MAX_ATTEMPTS) {
      const message = `The job was started ${MAX_ATTEMPTS} times, and no executor could finish it.`;
      return this.#withoutRun("lost", new ToolyardError("unavailable", message));
    }
    const job = await this.#readJob();
    this.#job = job;
    const startedAt = Date.now();
    using events = new ProgressEvents(bus, workspace, job.id, attempt);
    const output = new Output(
      settings.TOOLYARD_MAX_OUTPUT_BYTES,
      (text) => job.stream_output && events.addOutput(text),
    );
    const { signal } = this.#stop;
    const outcome = await runJob(this.#context, {
      job,
      origin: this.#origin,
      output,
      produced: this.#produced,
      signal,
      resources,
    });
    if (outcome.status === "cancelled" && signal.reason === HANDED_BACK) throw HANDED_BACK;
    return this.#result(outcome, output.finish(), startedAt);
  }

  async #readJob(): Promise<Job> {
    const { store, settings } = this.#context;
    const body =
      this.#body.stored && storedJobSchema.safeParse(this.#body).success
        ? parseJob((await store.get(objectKeys.job(this.#origin.workspace, this.#body.id))).toString())
        : this.#body;
    const parsed = jobSchema.safeParse(body);
    if (!parsed.success) {
      throw new ToolyardError(
        "invalid_request",
        `The job is malformed: ${z.prettifyError(parsed.error).slice(0, 2000)}`,
      );
    }
    if ((parsed.data.blocks?.length ?? 0) > settings.TOOLYARD_MAX_BLOCKS) {
      throw new ToolyardError(
        "too_large",
        `The job has more than the limit of ${settings.TOOLYARD_MAX_BLOCKS} blocks.`,
      );
    }
    return parsed.data;
  }

  #withoutRun(status: "failed" | "lost", { code, message }: ToolyardError): JobResult {
    return { ...this.#result({ status, exit_code: null, blocks: [], files: [] }, "", null), error: { code, message } };
  }

  #result({ returned, tools = [], ...outcome }: Outcome, output: string, startedAt: number | null): JobResult {
    return {
      v: SCHEMA_VERSION,
      id: this.#body.id,
      request_id: this.#job?.request_id,
      pool: this.#origin.pool,
      key_id: this.#origin.keyId,
      attempt: this.#attempt,
      ...outcome,
      tools,
      error: null,
      queued_at: this.#message.time.getTime(),
      started_at: startedAt,
      finished_at: Date.now(),
      transcript: { output, job_json: this.#job ? JSON.stringify(this.#job) : null, returned },
    };
  }

  #logFields(): object {
    return { job_id: this.#body.id, request_id: this.#job?.request_id, attempt: this.#attempt };
  }
}

function parseJob(text: string): unknown {
  try {
    const body = JSON.parse(text);
    // A tool's arguments must keep every digit; the job's other numbers are ordinary ones.
    if (body.call?.arguments && mayBeInexact(text))
      body.call.arguments = (parseExact(text) as typeof body).call.arguments;
    return body;
  } catch {
    return undefined;
  }
}
