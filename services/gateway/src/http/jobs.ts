import { ToolyardError } from "@toolyard/errors";
import type { JobResult, RunOptions } from "@toolyard/jobs";
import { type Application, admit } from "@toolyard/tools";
import type { FastifyRequest } from "fastify";
import type { Gateway } from "../gateway.ts";

/** Admits a job, and runs it for as long as its client waits. */
export async function runForRequest(
  gateway: Gateway,
  { caller, exchange }: Pick<FastifyRequest, "caller" | "exchange">,
  application: Omit<Application, "caller">,
  progress: Pick<RunOptions, "onAccepted" | "onOutput"> = {},
): Promise<JobResult> {
  exchange.jobId = application.job.id;
  const { origin, job } = await admit(gateway.admission, { ...application, caller });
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
