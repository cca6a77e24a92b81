import { ToolyardError } from "@toolyard/errors";
import { DEFAULT_POOL, type Job, type JobClient, type JobResult, type RunOptions } from "@toolyard/jobs";
import type { FastifyRequest } from "fastify";

/** Runs a job for as long as its client waits. */
export async function runForRequest(
  jobs: JobClient,
  { caller, exchange }: Pick<FastifyRequest, "caller" | "exchange">,
  job: Job,
  progress: Pick<RunOptions, "onAccepted" | "onOutput"> = {},
): Promise<JobResult> {
  exchange.jobId = job.id;
  const origin = { pool: DEFAULT_POOL, workspace: caller.workspace, keyId: caller.id };
  const onAccepted = (): void => {
    exchange.codeMayHaveRun = true;
    progress.onAccepted?.();
  };
  try {
    return await jobs.run(origin, job, { signal: exchange.controller.signal, onAccepted, onOutput: progress.onOutput });
  } catch (error) {
    // A queue that did not answer, unlike one that refused, may have the job.
    if (error instanceof ToolyardError && error.code === "unavailable" && error.cause) exchange.codeMayHaveRun = true;
    throw error;
  }
}
