import { parseExact } from "@toolyard/exact-json";
import type { BuildJob } from "@toolyard/jobs";
import { ownTimeLimit } from "../commands/verdicts.ts";
import { BuildFailure, type BuiltEnvironment, buildEnvironment } from "../environments/build-environment.ts";
import { type Attempt, CANCELLED, type Dependencies, type Outcome } from "./attempt.ts";
import { failedWith, runTask, type Task, type TaskSubject } from "./task.ts";

/** Importing a large library for the first time is slow. */
export const BUILD_TASK_TIME = ownTimeLimit(120);

/** Installs a draft's pins, unless that has been done, then imports the tool in a sandbox and reads its schemas. */
export async function buildTool(dependencies: Dependencies, attempt: Attempt, { build }: BuildJob): Promise<Outcome> {
  const tool = await dependencies.tools.openTyped(attempt.origin, { tool: build.tool, draft_hash: build.draft });
  const input = JSON.stringify(tool.import_probes);
  return installThenRun(dependencies, attempt, tool, { name: "introspect", input, time: BUILD_TASK_TIME });
}

/** The value gains the environment, also if the task fails: the registry must know of it, to use or to remove it. */
export async function installThenRun(
  dependencies: Dependencies,
  attempt: Attempt,
  subject: TaskSubject & { pins: string[]; lock: string[] },
  task: Task,
): Promise<Outcome> {
  const { pins, environment_id: id, lock } = subject;
  let environment: BuiltEnvironment | undefined = id ? { id, lock } : undefined;
  try {
    if (pins.length > 0) environment ??= await buildEnvironment(dependencies, attempt, pins);
  } catch (error) {
    if (attempt.signal.aborted) return CANCELLED;
    if (error instanceof BuildFailure) return failedWith(subject, { kind: "environment", message: error.message });
    throw error;
  }
  const outcome = await runTask(dependencies, attempt, { ...subject, environment_id: environment?.id ?? "" }, task);
  if (!outcome.returned) return outcome;
  const value = parseExact(outcome.returned.value_json ?? "{}") as object;
  return { ...outcome, returned: { ...outcome.returned, value_json: JSON.stringify({ ...value, environment }) } };
}
