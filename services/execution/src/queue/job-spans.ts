import { type JobResult, traceOf } from "@toolyard/jobs";
import type { Tracing } from "@toolyard/telemetry";
import type { QueuedJob } from "./queued-job.ts";

/** A span for one attempt at a job, in the trace of whoever published it. */
export function traceDelivery(
  tracing: Tracing,
  { message, origin, attempt }: QueuedJob,
  handle: () => Promise<void>,
): Promise<void> {
  const { pool, workspace, keyId } = origin;
  const attributes = {
    "messaging.system": "nats",
    "toolyard.pool": pool,
    "toolyard.workspace": workspace,
    "toolyard.key.id": keyId,
    "toolyard.job.attempt": attempt,
    "toolyard.job.wait_ms": Math.max(0, Date.now() - message.time.getTime()),
  };
  return tracing.span("process job", { kind: "CONSUMER", headers: traceOf(message.headers), attributes }, handle);
}

export function traceResult(tracing: Tracing, { id, status, error }: JobResult): void {
  tracing.current?.setAttributes({ "toolyard.job.id": id, "toolyard.job.status": status });
  if (error) tracing.fail(tracing.current, error.code);
}
