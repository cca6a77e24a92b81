import { ToolyardError } from "@toolyard/errors";
import { type JobResult, throwIfUnfinished } from "@toolyard/jobs";
import { countSetting, MiB, secondsSetting } from "@toolyard/settings";
import type { ExactRunResult } from "./views.ts";

export const toolLimits = {
  TOOLYARD_TOOL_INPUT_BYTES: countSetting(4 * MiB, "A typed tool's arguments, as JSON"),
  TOOLYARD_TOOL_OUTPUT_BYTES: countSetting(4 * MiB, "A typed tool's result, as JSON"),
  TOOLYARD_TOOL_TIMEOUT_SECONDS: secondsSetting(30, "How long a call of a typed tool may take"),
};

/** For installing a tool's packages. */
export const BUILD_TIMEOUT_SECONDS = 600;
/** For a call to the registry that waits for a build: its own limit, and time to wait in the queue. */
export const JOB_DEADLINE = { deadlineMs: 2 * BUILD_TIMEOUT_SECONDS * 1000 };

/** A call's result as callers see it. A tool that fails is a result; a job that Toolyard refused or lost is an error. */
export function toRunResult(result: JobResult): ExactRunResult {
  throwIfUnfinished(result);
  const { output: logs, returned } = result.transcript;
  if (!returned) throw new ToolyardError("internal", "The job was not a call of a tool.");
  const { value_json, problem } = returned;
  return {
    status: result.status === "succeeded" || result.status === "timed_out" ? result.status : "failed",
    output_json: value_json,
    logs,
    error: problem?.message ?? null,
    validation: problem?.kind === "input" || problem?.kind === "output" ? problem.message : "",
    duration_ms: result.blocks[0]?.wall_ms ?? 0,
    execution_id: result.id,
  };
}

/** The output goes in as the tool wrote it. Parsing it would put keys that look like numbers in another order. */
export function runResultJson({ status, output_json, ...rest }: ExactRunResult): string {
  return `{"status":"${status}","output":${output_json},${JSON.stringify(rest).slice(1)}`;
}
