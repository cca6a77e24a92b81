import type { InspectJob } from "@toolyard/jobs";
import { stemOf } from "@toolyard/sources";
import { NO_SECRETS, placed } from "../tools/general.ts";
import type { Attempt, Dependencies, Outcome } from "./attempt.ts";
import { BUILD_TASK_TIME, installThenRun } from "./build.ts";

/** Installs an upload's pins, unless that has been done, then reads its source in a sandbox. */
export async function inspectUpload(dependencies: Dependencies, attempt: Attempt, job: InspectJob): Promise<Outcome> {
  const { origin } = attempt;
  const { upload, targets, example } = job.inspect;
  const { files, roots } = placed(await dependencies.tools.uploadedCode(origin, upload));
  const { pins, environment_id = "" } = upload;
  return installThenRun(
    dependencies,
    attempt,
    { ...NO_SECRETS, code: Buffer.alloc(0), imports: [], pins, environment_id, lock: [] },
    {
      name: "analyse",
      input: JSON.stringify({ roots, targets, example, upload_name: stemOf(upload.filename) }),
      time: BUILD_TASK_TIME,
      files: new Map([...files].filter(([path]) => path.endsWith(".py"))),
    },
  );
}
