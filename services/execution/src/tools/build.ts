import { type JsonObject, parseExact } from "@toolyard/exact-json";
import type { Build } from "@toolyard/jobs";
import { BuildFailure, buildEnvironment } from "../environments/build-environment.ts";
import type { Attempt, Outcome, RunContext } from "../jobs/attempt.ts";
import { failedWith, runTask } from "./task.ts";

/** Importing a large library for the first time is slow. */
const IMPORT_TIMEOUT_SECONDS = 120;

/** Installs a draft's pins, unless that has been done, then imports the tool in a sandbox and reads its schemas. */
export async function buildTool(context: RunContext, attempt: Attempt, build: Build): Promise<Outcome> {
  const tool = await context.tools.open(attempt.origin, { tool: build.tool, draft_hash: build.draft });
  let environment = tool.environment_id ? { id: tool.environment_id, lock: tool.lock } : undefined;
  try {
    if (tool.pins.length > 0 && !environment) environment = await buildEnvironment(context, attempt, tool.pins);
  } catch (error) {
    if (attempt.signal.aborted) return { status: "cancelled", exit_code: null, blocks: [], files: [] };
    if (error instanceof BuildFailure) return failedWith(tool, { kind: "environment", message: error.message });
    throw error;
  }
  const outcome = await runTask(
    context,
    attempt,
    { ...tool, environment_id: environment?.id ?? "" },
    { name: "introspect", input: JSON.stringify(tool.import_probes), timeoutSeconds: IMPORT_TIMEOUT_SECONDS },
  );
  if (!outcome.returned) return outcome;
  // Also if the import failed: the registry must know of the environment, to use it again or to remove it.
  const schemas = parseExact(outcome.returned.value_json ?? "{}") as JsonObject;
  return { ...outcome, returned: { ...outcome.returned, value_json: JSON.stringify({ ...schemas, environment }) } };
}
