import type { Attempt, Dependencies, Outcome } from "./attempt.ts";
import { BlocksRun } from "./blocks.ts";
import { buildTool } from "./build.ts";
import { callTool } from "./call.ts";
import { runCases } from "./cases.ts";
import { inspectUpload } from "./inspect.ts";

export function runJob(dependencies: Dependencies, attempt: Attempt): Promise<Outcome> {
  const { blocks = [], call, build, inspect, cases } = attempt.job;
  if (call) return callTool(dependencies, attempt, call);
  if (build) return buildTool(dependencies, attempt, build);
  if (inspect) return inspectUpload(dependencies, attempt, inspect);
  if (cases) return runCases(dependencies, attempt, blocks, cases);
  return new BlocksRun(dependencies, attempt).run(blocks);
}
