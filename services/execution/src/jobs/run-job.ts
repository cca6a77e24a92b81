import type { Job } from "@toolyard/jobs";
import type { Attempt, Dependencies, Outcome } from "./attempt.ts";
import { BlocksRun } from "./blocks.ts";
import { buildTool } from "./build.ts";
import { callTool } from "./call.ts";
import { runCases } from "./cases.ts";
import { inspectUpload } from "./inspect.ts";

export function runJob(dependencies: Dependencies, attempt: Attempt, job: Job): Promise<Outcome> {
  switch (job.kind) {
    case "blocks":
      return new BlocksRun(dependencies, attempt, job).run();
    case "cases":
      return runCases(dependencies, attempt, job);
    case "call":
      return callTool(dependencies, attempt, job);
    case "build":
      return buildTool(dependencies, attempt, job);
    case "inspect":
      return inspectUpload(dependencies, attempt, job);
  }
}
