/** A job can be sent twice and delivered twice. Claims on the bus keep its effects from happening twice. */
import { type Job, networkClaimOf, type Results } from "@toolyard/jobs";
import type { QueuedJob } from "./queued-job.ts";

/** A job that has waited less than this cannot have been ended by a cancellation that no executor answered. */
const FRESH_MS = 500;

/** Whether this message is the one to run. It is not if the job has ended, or if another copy has claimed its id. */
export async function claimJob(results: Results, { message, origin, envelope, attempt }: QueuedJob): Promise<boolean> {
  const mayHaveCopies = envelope.may_repeat || !origin.isChecked;
  // A job with a new random id, on its first delivery, is spared the round trips.
  if (!mayHaveCopies && attempt === 1 && Date.now() - message.time.getTime() < FRESH_MS) return true;
  if (await results.find(origin.workspace, envelope.id)) return false;
  return !mayHaveCopies || results.claim(origin.workspace, envelope.id, message.seq);
}

/** Whether this attempt may use the network. Only one attempt may, even if a frozen executor wakes up. */
export async function claimNetwork(results: Results, { origin, attempt }: QueuedJob, job: Job): Promise<boolean> {
  return job.safe_to_repeat || results.claim(origin.workspace, networkClaimOf(job.id), attempt);
}

/** Whether an earlier attempt has claimed the network, so that the job must not start again. */
export async function hasUsedNetwork(results: Results, { origin, attempt }: QueuedJob, job: Job): Promise<boolean> {
  if (attempt === 1 || job.safe_to_repeat) return false;
  return (await results.findClaim(origin.workspace, networkClaimOf(job.id))) !== undefined;
}
