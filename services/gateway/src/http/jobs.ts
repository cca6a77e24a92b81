import { ToolyardError } from "@toolyard/errors";
import type { Job, JobResult, RunOptions } from "@toolyard/jobs";
import type { FastifyRequest } from "fastify";
import type { Gateway } from "../gateway.ts";
import { preflight } from "./preflight.ts";

/** Runs a job for as long as its client waits. */
export async function runForRequest(
  gateway: Gateway,
  { caller, exchange }: Pick<FastifyRequest, "caller" | "exchange">,
  job: Job,
  { pool, ...progress }: Pick<RunOptions, "onAccepted" | "onOutput"> & { pool?: string | null | undefined } = {},
): Promise<JobResult> {
  exchange.jobId = job.id;
  const origin = await preflight(gateway, caller, job, pool);
  const onAccepted = (): void => {
    exchange.codeMayHaveRun = true;
    progress.onAccepted?.();
  };
  try {
    return await gateway.jobs.run(origin, job, {
      signal: exchange.controller.signal,
      onAccepted,
      onOutput: progress.onOutput,
      reserve: (bytes) => exchange.account?.reserve("results", bytes),
    });
  } catch (error) {
    // A queue that did not answer, unlike one that refused, may have the job.
    if (error instanceof ToolyardError && error.code === "unavailable" && error.cause) exchange.codeMayHaveRun = true;
    throw error;
  }
}
