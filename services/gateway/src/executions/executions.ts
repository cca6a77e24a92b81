import { hash } from "node:crypto";
import { ToolyardError } from "@toolyard/errors";
import {
  type CompletedEvent,
  type Execution,
  type ExecutionRequest,
  isPending,
  type Job,
  type JobOrigin,
  type PendingJob,
  type Reserve,
  sendInParts,
  toExecution,
  toJob,
  type WatchOptions,
} from "@toolyard/jobs";
import { type Caller, seesOthersJobs } from "@toolyard/rpc";
import { admit } from "@toolyard/tools";
import type { Gateway } from "../gateway.ts";
import type { Account } from "../memory/request-memory.ts";
import { type ListQuery, MAX_PAGE } from "./queries.ts";

export interface Following extends Pick<WatchOptions, "signal" | "onStarted" | "onOutput"> {
  /** After this long, the job is described as it then is. It goes on running. */
  waitSeconds: number;
  onQueued?: (id: string) => void;
}

type JobRecord = PendingJob | CompletedEvent;

const CANCEL_WAIT_SECONDS = 5;

/** Jobs that outlive the request that sent them, for HTTP and gRPC alike. */
export class Executions {
  readonly #gateway: Gateway;
  readonly #caller: Caller;
  readonly #reserve: Reserve;

  constructor(gateway: Gateway, caller: Caller, account: Account | undefined) {
    this.#reserve = (bytes) => account?.reserve("results", bytes);
    this.#gateway = gateway;
    this.#caller = caller;
  }

  async submit(
    request: ExecutionRequest & { request_id?: string },
    idempotencyKey: string | undefined,
    following: Following,
  ): Promise<Execution> {
    const { pool, ...fields } = request;
    if (fields.id && idempotencyKey) {
      throw new ToolyardError("invalid_request", "Give an `id` or an idempotency key, not both.", { param: "id" });
    }
    const id = idempotencyKey
      ? `exec-${hash("sha256", `${this.#caller.workspace}/${idempotencyKey}`).slice(0, 32)}`
      : fields.id;
    // Before the checks, since the first job's files, tool or container may be gone by now.
    const known = id && (await this.#findEarlier(id));
    if (known) return this.#follow(known, following);
    const asked = toJob({ ...fields, id, may_repeat: id ? true : undefined, stream_output: true });
    const { origin, job } = await admit(this.#gateway.admission, { caller: this.#caller, job: asked, pool });
    const queued = {
      id: job.id,
      pool: origin.pool,
      key_id: origin.keyId,
      label: job.label,
      queued_at: Date.now(),
      started_at: null,
    };
    return this.#follow({ ...queued, status: "queued" }, following, job);
  }

  async get(id: string, following: Following): Promise<Execution> {
    return this.#follow(await this.#require(id), following);
  }

  async cancel(id: string): Promise<Execution> {
    const record = await this.#require(id);
    if (isPending(record)) await this.#cancelAll([record]);
    return this.#follow(record, { waitSeconds: CANCEL_WAIT_SECONDS });
  }

  async list({ status, ...query }: ListQuery): Promise<{ data: Execution[]; has_more: boolean }> {
    const { history } = this.#gateway.registry;
    const statuses = status ? [status] : [];
    const { records, has_more } = await history.ListExecutions({ caller: this.#caller, ...query, statuses });
    return { data: records.map(toExecution), has_more };
  }

  /** Gives the ids of the jobs that were queued or running. */
  async cancelByLabel(label: string): Promise<string[]> {
    const ids: string[] = [];
    for (let hasMore = true; hasMore; ) {
      const { records, has_more } = await this.#gateway.registry.history.ListExecutions({
        caller: this.#caller,
        label,
        statuses: ["queued", "running"],
        limit: MAX_PAGE,
        after: ids.at(-1),
      });
      await this.#cancelAll(records);
      ids.push(...records.map(({ id }) => id));
      hasMore = has_more;
    }
    return ids;
  }

  async #cancelAll(pending: Omit<PendingJob, "status">[]): Promise<void> {
    const { registry, jobs } = this.#gateway;
    const caller = this.#caller;
    await registry.audit.RecordOrder({ caller, action: "execution.cancelled", targets: pending.map(({ id }) => id) });
    await Promise.all(pending.map((job) => jobs.cancel(caller.workspace, job)));
  }

  async #find(id: string, is_for_sending = false): Promise<JobRecord | null> {
    const { record } = await this.#gateway.registry.history.FindExecution({ caller: this.#caller, id, is_for_sending });
    return record;
  }

  /**
   * If the registry is down, the executor's claim still keeps a second job from running.
   * But the caller then follows the first, whoever sent it, which not every key may do.
   */
  #findEarlier(id: string): Promise<JobRecord | null> {
    return this.#find(id, true).catch((error: unknown) => {
      if (seesOthersJobs(this.#caller)) return null;
      throw error;
    });
  }

  async #require(id: string): Promise<JobRecord> {
    const record = await this.#find(id);
    if (!record) throw new ToolyardError("not_found", `No execution has the id "${id}".`);
    return record;
  }

  /** Sends the job first, if one is given. */
  async #follow(
    record: JobRecord,
    { waitSeconds, onQueued, ...listeners }: Following,
    unsent?: Job,
  ): Promise<Execution> {
    const { jobs } = this.#gateway;
    const { workspace } = this.#caller;
    if (!isPending(record)) {
      onQueued?.(record.id);
      const ended = await jobs.results.withTranscript(workspace, record, this.#reserve);
      if (listeners.onOutput) await sendInParts(ended.transcript?.output ?? "", listeners.onOutput);
      return toExecution(ended);
    }
    const origin = { pool: record.pool, workspace, keyId: record.key_id };
    const onStarted = (): void => {
      Object.assign(record, { status: "running", started_at: record.started_at ?? Date.now() });
      listeners.onStarted?.();
    };
    const isLate = !unsent || unsent.may_repeat;
    const onlyOfKey = unsent?.may_repeat && !seesOthersJobs(this.#caller) ? this.#caller.id : undefined;
    const catchesTranscript = isLate || unsent?.store === false;
    const watching = { ...listeners, onStarted, isLate, onlyOfKey, catchesTranscript, reserve: this.#reserve };
    using watch = waitSeconds > 0 ? jobs.watch(origin, record.id, watching) : undefined;
    if (unsent) await jobs.submit(origin, unsent);
    onQueued?.(record.id);
    if (!watch) {
      if (unsent) await this.#persist(origin, unsent);
      return toExecution(record);
    }
    if (record.status === "running") onStarted();
    if (isLate) void watch.poll();
    const waited = Promise.withResolvers<JobRecord>();
    using _timer = Number.isFinite(waitSeconds)
      ? setTimeout(() => waited.resolve(record), waitSeconds * 1000)
      : undefined;
    const outcome = await Promise.race([watch.result(), waited.promise]);
    if (unsent && isPending(outcome)) await this.#persist(origin, unsent);
    // After a power cut, an accepted job must not run again and end otherwise than its caller has been told.
    if (!unsent && !isPending(outcome)) await this.#find(record.id).catch(() => {});
    return toExecution(outcome);
  }

  /** For a caller who will come back for the job. The registry has put on disk whatever it finds. */
  async #persist(origin: JobOrigin, job: Job): Promise<void> {
    try {
      if (!(await this.#find(job.id, true))) throw new ToolyardError("unavailable", "The job queue has lost the job.");
    } catch (error) {
      this.#gateway.jobs.abandon(origin, job);
      throw error;
    }
  }
}
