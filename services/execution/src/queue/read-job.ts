import { ToolyardError } from "@toolyard/errors";
import {
  type Envelope,
  type Job,
  type JobOrigin,
  jobMessageSchema,
  parseJob,
  requireBlocksWithin,
  toJob,
  tolerant,
} from "@toolyard/jobs";
import { safeParseBounded } from "@toolyard/jobs/json-bounds";
import { objectKeys } from "@toolyard/store";
import { type Admission, admit, requirePoolTakes } from "@toolyard/tools";
import { z } from "zod";
import type { Dependencies } from "../jobs/attempt.ts";

/** A message that is no job. It is kept as a dead letter. */
export class MalformedJob extends ToolyardError {
  constructor(fault: string) {
    super("invalid_request", `The job is malformed: ${fault.slice(0, 2000)}`);
  }
}

/** Reads a job. A publisher's is admitted here; a service has admitted its own, so those need no lookups. */
export async function readJob(
  dependencies: Dependencies,
  origin: JobOrigin & { isChecked: boolean },
  envelope: Envelope,
): Promise<Job> {
  const { store, settings, tools } = dependencies;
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

  const admission = admissionOf(dependencies);
  if (origin.isChecked) {
    requireBlocksWithin(job, admission.maxBlocks);
    requirePoolTakes(admission.pools, origin, job);
  } else await admit(admission, { caller: await tools.findCaller(origin), job, pool });
  job.total_timeout_seconds = Math.min(job.total_timeout_seconds, settings.TOOLYARD_JOB_SECONDS);
  return job;
}

/** The only pool that an executor knows of is its own. */
function admissionOf({ settings, registry, tools }: Dependencies): Admission {
  const self = {
    pool: settings.TOOLYARD_POOL,
    workspaces: settings.TOOLYARD_POOL_WORKSPACES ?? null,
    accepting: true,
    limits: { memory_bytes: settings.TOOLYARD_JOB_MEMORY_BYTES, output_bytes: settings.TOOLYARD_MAX_OUTPUT_BYTES },
  };
  return {
    pools: { list: () => [self] },
    maxBlocks: settings.TOOLYARD_MAX_BLOCKS,
    lookups: {
      requireFiles: (key, ids) => registry.files.GetFiles({ ...key, ids }),
      findContainer: async () => undefined,
      findTool: (key, reference) => tools.find({ ...key, ...reference }),
    },
  };
}
