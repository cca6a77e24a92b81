/**
 * NATS flushes to disk only every two minutes, so after a power cut its streams can each be at another point in the
 * past. MongoDB has every job that was acknowledged, and this brings the streams in line with it.
 */
import {
  type Bus,
  CLAIMS_STREAM,
  JOBS_STREAM,
  jobOfSubject,
  networkClaimOf,
  type Results,
  subjects,
} from "@toolyard/jobs";
import type { Logger } from "@toolyard/logging";
import { scopedId } from "../database/documents.ts";
import { repeat } from "../repeat.ts";
import { recoverConsumers } from "./consumer-recovery.ts";
import type { History, JobKey } from "./history.ts";
import { queuedJobs } from "./queue-feed.ts";

/** What is older than this before the last write had been flushed. */
const UNFLUSHED_MS = 5 * 60_000;
const RETRY_MS = 1000;
const MAX_CLAIMS = 10_000;
/** No attempt has this number, so a claim of it keeps every attempt off the network. */
const LOST_ATTEMPT = "0";

interface Dependencies {
  bus: Bus;
  history: History;
  results: Results;
  log: Logger;
}

interface Claim extends JobKey {
  sequence: number;
  /** The sequence number of the message in the queue that may run. */
  holder: number;
}

const keyOf = ({ workspace, id }: JobKey): string => scopedId(workspace, id);

/** Recovers now, before `up` has an executor, and again whenever NATS may have been restarted. */
export async function keepRecovering(dependencies: Dependencies): Promise<AsyncDisposable> {
  const { bus, log } = dependencies;
  let recoveredAfter: number | undefined;
  async function recoverIfDue(): Promise<void> {
    const { connected, reconnections } = bus;
    if (!connected || recoveredAfter === reconnections) return;
    await recoverQueue(dependencies);
    recoveredAfter = reconnections;
  }
  // If this fails, the repetition tries again and logs the cause.
  await recoverIfDue().catch(() => {});
  return repeat(RETRY_MS, log, "could not check the queue for lost jobs", recoverIfDue);
}

/**
 * Safe to run while jobs are sent and run, and by several registries at once. A job moves from the queue to the
 * results to the history, so one that was seen before and is then in none of them, asked in that order, is lost.
 */
async function recoverQueue({ bus, history, results, log }: Dependencies): Promise<void> {
  const { streams } = bus.manager;
  const pending = await history.listPending();
  for (const { workspace, id, has_used_network } of pending) {
    if (has_used_network) await bus.jetstream.publish(subjects.claim(workspace, networkClaimOf(id)), LOST_ATTEMPT);
  }
  const claims = await recentClaims(bus);
  // This comes before the queue is read, since NATS removes the messages that a consumer has passed over.
  await recoverConsumers(bus, results, log);

  const queued = new Set<string>();
  const holders = new Set<string>();
  for await (const { job, sequence } of queuedJobs(bus, subjects.job({ pool: "*", workspace: "*", keyId: "*" }), 1)) {
    queued.add(keyOf(job));
    holders.add(`${keyOf(job)}/${sequence}`);
    // NATS has forgotten that this job ended, and an executor would run it again.
    const isEnded = await history.hasFinished(job, job.queued_at);
    if (isEnded && !(await results.find(job.workspace, job.id)))
      await streams.deleteMessage(JOBS_STREAM, sequence, false);
  }

  const hasEnded = async (job: JobKey): Promise<boolean> =>
    Boolean(await results.find(job.workspace, job.id)) || history.hasFinished(job);
  // The claim of a message that is lost would keep every other copy of its job from running.
  for (const claim of claims) {
    if (holders.has(`${keyOf(claim)}/${claim.holder}`) || (await hasEnded(claim))) continue;
    await streams.deleteMessage(CLAIMS_STREAM, claim.sequence, false);
  }

  const refusals: unknown[] = [];
  let requeued = 0;
  for (const job of pending) {
    if (queued.has(keyOf(job)) || (await hasEnded(job))) continue;
    const message = await history.findMessage(job);
    if (!message) continue;
    // The id lets only one registry's copy in. A key whose quota is full must not hold up the others.
    await bus.jetstream
      .publish(subjects.queuedJob(message.subject), message.data.buffer, { msgID: `${keyOf(job)}/${job.queued_at}` })
      .then(
        () => requeued++,
        (refusal: unknown) => refusals.push(refusal),
      );
  }
  if (requeued > 0) log.warn({ jobs: requeued }, "put jobs that NATS had lost back in the queue");
  if (refusals.length > 0) throw refusals[0];
}

/** The claims of jobs' ids that may have outlived their messages, newest first. */
async function recentClaims({ manager: { streams } }: Bus): Promise<Claim[]> {
  const { first_seq, last_seq, last_ts } = (await streams.info(CLAIMS_STREAM)).state;
  const claims: Claim[] = [];
  for (let seq = last_seq; seq >= Math.max(first_seq, last_seq - MAX_CLAIMS, 1); seq--) {
    const message = await streams.getMessage(CLAIMS_STREAM, { seq });
    if (!message) continue;
    if (message.time.getTime() < Date.parse(last_ts) - UNFLUSHED_MS) break;
    const { workspace, jobId: id } = jobOfSubject(message.subject);
    // Other kinds of claim have a suffix that no job's id can have.
    if (!id.includes("~")) claims.push({ workspace, id, sequence: seq, holder: Number(message.string()) });
  }
  return claims;
}
