import type { JsonObject } from "@toolyard/exact-json";
import { type Job, newJob } from "@toolyard/jobs";
import type { Caller, ResolvedTool } from "@toolyard/rpc";
import { admit, toRunResult } from "@toolyard/tools";
import type { Dependencies } from "../dependencies.ts";
import type { StepOutcome } from "./journal.ts";

/** The model reads the tool's result or its error, and never its log. */
export async function callTool(
  { jobs, admission }: Dependencies,
  caller: Caller,
  tool: ResolvedTool,
  given: JsonObject,
  {
    pool,
    signal,
    ...fields
  }: Partial<Pick<Job, "id" | "may_repeat" | "request_id">> & { pool?: string | undefined; signal?: AbortSignal },
): Promise<StepOutcome> {
  const asked = newJob({ ...fields, kind: "call", call: { tool: tool.id, version: tool.version, arguments: given } });
  const { origin, job } = await admit(admission, { caller, job: asked, preferredPool: pool });
  const result = await jobs.run(origin, job, { signal });
  // A job that was refused or lost has ended for good, so it is this step's result.
  if (result.exit_code === null) {
    return { status: "failed", output: result.error?.message ?? "The call was cancelled.", execution_id: job.id };
  }
  const { status, output_json, error, execution_id } = toRunResult(result);
  return { status, output: output_json ?? error ?? "", execution_id };
}
