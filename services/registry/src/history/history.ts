import { ToolyardError } from "@toolyard/errors";
import type { CompletedEvent, PendingJob } from "@toolyard/jobs";
import { objectKeys, type Store } from "@toolyard/store";
import type { Binary, Collection, Db, Filter } from "mongodb";
import { ignoreDuplicates, scopedId } from "../database/documents.ts";
import type { FinishedJob } from "./result-feed.ts";

export type JobRecord = (PendingJob | CompletedEvent) & { workspace: string };
export type JobKey = Pick<JobRecord, "workspace" | "id">;

/** A job as the queue holds it. */
export interface QueueMessage {
  subject: string;
  data: Binary;
}

/** What it takes to queue a job again that NATS has lost. The job's result replaces it. */
interface Recovery {
  message?: QueueMessage;
  has_used_network?: true;
}

type ExecutionDocument = JobRecord & Recovery & { _id: string };
export type HistoryFilter = Filter<ExecutionDocument>;

const PENDING = { $in: ["queued", "running"] } as const;
const RECORD_FIELDS = { _id: 0, message: 0, has_used_network: 0 };

/** One document for each job. A finished job's never changes, so a late or repeated message harms nothing. */
export class History {
  readonly #executions: Collection<ExecutionDocument>;

  constructor(database: Db) {
    this.#executions = database.collection("executions");
  }

  /** Of the messages that carry one id, the first is kept. */
  async addQueued(jobs: { job: JobRecord; message: QueueMessage }[]): Promise<void> {
    if (jobs.length === 0) return;
    const updates = jobs.map(({ job, message }) => ({
      updateOne: {
        filter: { _id: scopedId(job.workspace, job.id), status: PENDING, message: { $exists: false } },
        update: { $setOnInsert: job, $set: { message } },
        upsert: true,
      },
    }));
    await this.#executions.bulkWrite(updates, { ordered: false }).catch(ignoreDuplicates);
  }

  async markNetworkUsed({ workspace, id }: JobKey): Promise<void> {
    const filter = { _id: scopedId(workspace, id), status: PENDING };
    await this.#executions.updateOne(filter, { $set: { has_used_network: true } });
  }

  async markRunning(jobs: { workspace: string; id: string; started_at: number }[]): Promise<void> {
    if (jobs.length === 0) return;
    const updates = jobs.map(({ workspace, id, started_at }) => ({
      updateOne: {
        filter: { _id: scopedId(workspace, id), status: PENDING },
        update: { $set: { status: "running" as const, started_at } },
      },
    }));
    await this.#executions.bulkWrite(updates, { ordered: false });
  }

  async addFinished(jobs: FinishedJob[]): Promise<void> {
    if (jobs.length === 0) return;
    const replacements = jobs.map(({ workspace, result }) => ({
      replaceOne: {
        filter: { _id: scopedId(workspace, result.id), status: PENDING },
        replacement: { ...result, workspace },
        upsert: true,
      },
    }));
    const write = (): Promise<unknown> => this.#executions.bulkWrite(replacements, { ordered: false });
    await write().catch((error: unknown) => {
      ignoreDuplicates(error);
      // A duplicate may be a job that `addQueued` has just inserted. On the second try it can only be a finished one.
      return write().catch(ignoreDuplicates);
    });
  }

  find(workspace: string, id: string): Promise<JobRecord | null> {
    return this.#executions.findOne({ _id: scopedId(workspace, id) }, { projection: RECORD_FIELDS });
  }

  async findMessage({ workspace, id }: JobKey): Promise<QueueMessage | undefined> {
    return (await this.#executions.findOne({ _id: scopedId(workspace, id) }))?.message;
  }

  async hasFinished({ workspace, id }: JobKey, since = 0): Promise<boolean> {
    return (await this.#executions.countDocuments({ _id: scopedId(workspace, id), finished_at: { $gte: since } })) > 0;
  }

  /** Of every workspace, oldest first. */
  listPending(): Promise<(JobRecord & Pick<Recovery, "has_used_network">)[]> {
    const options = { sort: { queued_at: 1 }, projection: { _id: 0, message: 0 } } as const;
    return this.#executions.find({ finished_at: { $exists: false } }, options).toArray();
  }

  /** Newest first. */
  async list(filter: HistoryFilter, after: string, limit: number, withTranscripts: boolean): Promise<JobRecord[]> {
    const last = after
      ? await this.#executions.findOne(
          filter.workspace ? { _id: scopedId(String(filter.workspace), after) } : { ...filter, id: after },
        )
      : undefined;
    if (last === null) throw new ToolyardError("not_found", `No execution has the id "${after}".`, { param: "after" });
    const older = last && {
      queued_at: { $lte: last.queued_at },
      $nor: [{ queued_at: last.queued_at, _id: { $gte: last._id } }],
    };
    const projection = withTranscripts ? RECORD_FIELDS : { ...RECORD_FIELDS, transcript: 0 };
    return this.#executions
      .find({ ...filter, ...older }, { sort: { queued_at: -1, _id: -1 }, limit, projection })
      .toArray();
  }

  /** Stored transcripts go first, so that a sweep that is cut short leaves none without its record. */
  async removeFinishedBefore(time: number, store: Store): Promise<void> {
    const expired = { finished_at: { $lt: time } };
    for await (const job of this.#executions.find({ ...expired, transcript: null })) {
      if ("attempt" in job) await store.remove(objectKeys.transcript(job.workspace, job.id, job.attempt));
    }
    await this.#executions.deleteMany(expired);
    // No executor has taken these in all that time. One that is still queued is recorded anew when it ends.
    await this.#executions.deleteMany({ finished_at: { $exists: false }, queued_at: { $lt: time } });
  }
}
