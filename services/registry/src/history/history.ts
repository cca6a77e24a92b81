import type { CompletedEvent } from "@toolyard/jobs";
import type { Collection, Db } from "mongodb";
import { insertMissing, scopedId } from "../database/documents.ts";
import type { FinishedJob } from "./result-feed.ts";

interface ExecutionDocument extends Omit<CompletedEvent, "queued_at" | "started_at" | "finished_at"> {
  _id: string;
  workspace: string;
  queued_at: Date;
  started_at: Date | null;
  finished_at: Date;
}

/** One document for each finished job. */
export class History {
  readonly #executions: Collection<ExecutionDocument>;

  constructor(database: Db) {
    this.#executions = database.collection("executions");
  }

  /** Adding a job again changes nothing. */
  add(jobs: FinishedJob[]): Promise<void> {
    return insertMissing(this.#executions, jobs.map(toDocument));
  }
}

function toDocument({ workspace, result }: FinishedJob): ExecutionDocument {
  return {
    ...result,
    _id: scopedId(workspace, result.id),
    workspace,
    queued_at: new Date(result.queued_at),
    started_at: result.started_at === null ? null : new Date(result.started_at),
    finished_at: new Date(result.finished_at),
  };
}
