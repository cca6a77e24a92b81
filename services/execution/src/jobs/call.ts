import { ToolyardError } from "@toolyard/errors";
import { type JsonObject, mergeObjects, parseExact } from "@toolyard/exact-json";
import type { CallJob } from "@toolyard/jobs";
import { WORKING_FOLDER } from "@toolyard/jobs";
import { formatBytes } from "@toolyard/settings";
import { timeLimit } from "../commands/verdicts.ts";
import type { Attempt, Dependencies, Outcome } from "./attempt.ts";
import { failedWith, runTask } from "./task.ts";

/** The guest's tool_module.py looks here. */
const BYTECODE_FILE = "/tmp/.tool.pyc";

export async function callTool(dependencies: Dependencies, attempt: Attempt, job: CallJob): Promise<Outcome> {
  const { call } = job;
  const { settings, tools } = dependencies;
  const query = { tool: call.tool, version: call.version, draft_hash: call.draft };
  const tool = await tools.openTyped(attempt.origin, query);
  if (tool.pins.length > 0 && !tool.environment_id) {
    throw new ToolyardError("build_required", `The tool "${tool.name}" has not been built.`);
  }
  // An explicit null is the caller's value too.
  const input = JSON.stringify(mergeObjects(parseExact(tool.argument_defaults_json) as JsonObject, call.arguments));
  if (Buffer.byteLength(input) > settings.TOOLYARD_TOOL_INPUT_BYTES) {
    const message = `The arguments are larger than the limit of ${formatBytes(settings.TOOLYARD_TOOL_INPUT_BYTES)}.`;
    return failedWith(tool, { kind: "limit", message });
  }
  const timeout_seconds = Math.min(settings.TOOLYARD_TOOL_TIMEOUT_SECONDS, job.timeout_seconds);
  const time = timeLimit({ ...job, timeout_seconds }, attempt.startedAt);
  // The compiler would believe a coding line, though the source is UTF-8 whatever that says.
  const source = new Map(
    tool.code.subarray(0, 400).includes("coding") ? [] : [[`${WORKING_FOLDER}/tool.py`, tool.code]],
  );
  const [compiled] = dependencies.bytecode.for(tool.code, source).values();
  const files = new Map(compiled ? [[BYTECODE_FILE, compiled]] : []);
  return runTask(dependencies, attempt, tool, { name: "call", input, time, files });
}
