import type { CompletedEvent } from "@toolyard/jobs";
import type { Collection, Db } from "mongodb";
import { insertMissing, scopedId } from "../database/documents.ts";
import type { FinishedJob } from "./result-feed.ts";

interface ExecutionDocument extends Omit<CompletedEvent, "queued_at" | "started_at" | "finished_at" | "transcript"> {
  _id: string;
  workspace: string;
  queued_at: Date;
  started_at: Date | null;
  finished_at: Date;
  /**
   * Null when it is in the store, which keeps a document far below MongoDB's 16 MiB.
   * The job is JSON text: a refused one can hold keys and nesting that MongoDB would not take.
   */
  transcript: { output: string; job_json: string } | null;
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
  const { transcript } = result;
  return {
    ...result,
    _id: scopedId(workspace, result.id),
    workspace,
    queued_at: new Date(result.queued_at),
    started_at: result.started_at === null ? null : new Date(result.started_at),
    finished_at: new Date(result.finished_at),
    transcript: transcript && { output: transcript.output, job_json: JSON.stringify(transcript.job ?? null) },
  };
}
