import type { Inspect } from "@toolyard/jobs";
import { stemOf } from "@toolyard/sources";
import type { Attempt, Outcome, RunContext } from "../jobs/attempt.ts";
import { BUILD_TASK_SECONDS, installThenRun } from "./build.ts";
import { NO_SECRETS, placed } from "./general.ts";

/** Installs an upload's pins, unless that has been done, then reads its source in a sandbox. */
export async function inspectUpload(context: RunContext, attempt: Attempt, inspect: Inspect): Promise<Outcome> {
  const { origin } = attempt;
  const { upload, targets, example } = inspect;
  await context.tools.requireScope(origin, "configure");
  const { files, roots } = placed(await context.tools.uploadedCode(origin, upload));
  const { pins, environment_id = "" } = upload;
  return installThenRun(
    context,
    attempt,
    { ...NO_SECRETS, code: Buffer.alloc(0), imports: [], pins, environment_id, lock: [] },
    {
      name: "analyse",
      input: JSON.stringify({ roots, targets, example, upload_name: stemOf(upload.filename) }),
      timeoutSeconds: BUILD_TASK_SECONDS,
      files: new Map([...files].filter(([path]) => path.endsWith(".py"))),
    },
  );
}
