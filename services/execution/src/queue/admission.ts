import { ToolyardError } from "@toolyard/errors";
import {
  type Envelope,
  hasBlocks,
  type Job,
  type JobOrigin,
  jobMessageSchema,
  parseJob,
  requireBlocksWithin,
  requireLimitsWithin,
  toJob,
  tolerant,
} from "@toolyard/jobs";
import { safeParseBounded } from "@toolyard/jobs/json-bounds";
import { objectKeys } from "@toolyard/store";
import { z } from "zod";
import type { Dependencies } from "../jobs/attempt.ts";

/** A message that is no job. It is kept as a dead letter. */
export class MalformedJob extends ToolyardError {
  constructor(fault: string) {
    super("invalid_request", `The job is malformed: ${fault.slice(0, 2000)}`);
  }
}

/** Reads a job, and checks that its sender may run it in this pool. */
export async function admit(
  context: Dependencies,
  origin: JobOrigin & { isChecked: boolean },
  envelope: Envelope,
): Promise<Job> {
  const { store, settings, tools } = context;
  const { workspace, pool } = origin;
  if (envelope.excess) throw new MalformedJob(envelope.excess);
  const stored =
    origin.isChecked && envelope.stored ? await store.get(objectKeys.job(workspace, envelope.stored)) : undefined;
  const body = stored ? parseJob(stored.toString()) : envelope.body;
  if (body === undefined) throw new MalformedJob("it is not JSON");
  // A service may be of a later release. In a publisher's job, an unknown field is a mistake.
  const schema = origin.isChecked ? tolerant(jobMessageSchema) : jobMessageSchema;
  const { data: message, issues } = safeParseBounded(schema, body);
  if (issues) throw new MalformedJob(z.prettifyError({ issues }));
  const job = toJob(message);

  if (settings.TOOLYARD_POOL_WORKSPACES?.includes(workspace) === false) {
    throw new ToolyardError("forbidden", `This workspace may not use the pool "${pool}".`);
  }
  // Tools check their own callers.
  if (!origin.isChecked && hasBlocks(job)) await tools.requireScope(origin, "execute");
  requireBlocksWithin(job, settings.TOOLYARD_MAX_BLOCKS);
  requireLimitsWithin(job, {
    memory_bytes: settings.TOOLYARD_JOB_MEMORY_BYTES,
    output_bytes: settings.TOOLYARD_MAX_OUTPUT_BYTES,
  });
  job.total_timeout_seconds = Math.min(job.total_timeout_seconds, settings.TOOLYARD_JOB_SECONDS);
  return job;
}
