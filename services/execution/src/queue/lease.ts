import type { QueueMessage } from "./queued-job.ts";

/** A job whose lease is not renewed for this long goes to another executor. */
export const LEASE_MS = 10_000;

/** Keeps a job with this executor, until the result is disposed. */
export function keepLease(message: Pick<QueueMessage, "working">): Disposable {
  return setInterval(() => message.working(), LEASE_MS / 4);
}
