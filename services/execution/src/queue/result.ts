/** Makes a job's result, and offers it to the bus, which keeps one for each job. */
import { isStreamFull, type Job, type JobResult, jobToJson, type Results, SCHEMA_VERSION } from "@toolyard/jobs";
import pRetry from "p-retry";
import { type Outcome, stopReason } from "../jobs/attempt.ts";
import type { Written } from "../output/transcription.ts";
import type { QueuedJob } from "./queued-job.ts";
import type { GiveUp } from "./retry.ts";

/** A finished job's result is worth keeping through a restart of NATS or of the store. */
const OFFER_TIMEOUT_MS = 30_000;
const OFFER_RETRY_MS = 500;

/** A job that never started has no `run`, and one that was not admitted has no `job`. */
export function resultOf(
  { message, origin, envelope, attempt }: QueuedJob,
  job: Job | undefined,
  { returned, cases, results, tools = [], ...outcome }: Outcome,
  run?: { startedAt: number; written: Written },
): JobResult {
  const isPrivate = envelope.isPrivate || job?.store === false;
  return {
    v: SCHEMA_VERSION,
    id: envelope.id,
    request_id: job?.request_id,
    label: envelope.label,
    pool: origin.pool,
    key_id: origin.keyId,
    attempt,
    ...outcome,
    tools,
    error: null,
    queued_at: message.time.getTime(),
    started_at: run?.startedAt ?? null,
    finished_at: Date.now(),
    is_private: isPrivate || undefined,
    transcript: {
      ...(run?.written ?? { output: "" }),
      job_json: job && !isPrivate ? jobToJson(job) : null,
      returned,
      results,
      cases,
    },
  };
}

export function errorResultOf(queued: QueuedJob, job: Job | undefined, giveUp: GiveUp): JobResult {
  const { status, error, isDeadLetter } = giveUp;
  const result = resultOf(queued, job, { status, exit_code: null, blocks: [], files: [] });
  if (isDeadLetter) result.transcript.job_json = queued.message.string();
  return { ...result, error: { code: error.code, message: error.message }, is_dead_letter: isDeadLetter || undefined };
}

/** Returns whether this result is the one that counts. If it is, the registry now owns the job's stored object. */
export function offerResult(
  results: Results,
  { origin, stored }: QueuedJob,
  result: JobResult,
  signal: AbortSignal,
): Promise<boolean> {
  let deadline = performance.now() + OFFER_TIMEOUT_MS;
  return pRetry(() => results.offer(origin.workspace, result, stored?.id), {
    retries: Number.POSITIVE_INFINITY,
    minTimeout: OFFER_RETRY_MS,
    factor: 1,
    shouldRetry({ error }) {
      // The stream has room again once a registry has recorded what it holds. Running the job anew would not help.
      if (isStreamFull(error)) deadline = performance.now() + OFFER_TIMEOUT_MS;
      return performance.now() < deadline && stopReason(signal) !== "handed_back";
    },
  });
}
