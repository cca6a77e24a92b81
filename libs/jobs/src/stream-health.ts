import { JetStreamApiError, type JetStreamManager } from "@nats-io/jetstream";
import { ToolyardError } from "@toolyard/errors";
import { CLAIMS_STREAM, JOBS_STREAM, RESULTS_STREAM } from "./streams.ts";

/** What a stream in good health says when it is asked to delete a message beyond its last. */
const NO_SUCH_MESSAGE = /stream store EOF|no message found/;
const STREAM_STORE_FAILED = 10077;

/** Whether a stream refused a message for one of its own limits. A failed write can come with the same code. */
export function isStreamFull(error: unknown): error is JetStreamApiError {
  return error instanceof JetStreamApiError && error.code === STREAM_STORE_FAILED && /^maximum /.test(error.message);
}

/**
 * Fails unless the streams that a job passes through can be written. After a failed write, a stream stays connected
 * and readable but ignores every new message until NATS is restarted. Deleting a message that does not exist takes
 * the same locks as a write and reports that failure, yet stores nothing.
 */
export async function checkStreams(manager: JetStreamManager): Promise<void> {
  const check = (stream: string): Promise<unknown> =>
    manager.streams.deleteMessage(stream, Number.MAX_SAFE_INTEGER, false).catch((cause: Error) => {
      if (NO_SUCH_MESSAGE.test(cause.message)) return;
      throw new ToolyardError("unavailable", describe(cause), { cause, retryAfterSeconds: 2 });
    });
  await Promise.all([JOBS_STREAM, RESULTS_STREAM, CLAIMS_STREAM].map(check));
}

function describe(failure: Error): string {
  if (/no space left|disk quota/.test(failure.message)) return "The disk of NATS, which holds the job queue, is full.";
  // The server's own words would show its paths to a caller without a key.
  return failure instanceof JetStreamApiError
    ? "NATS cannot write to the job queue; its log has the cause."
    : "The job queue does not answer.";
}
