import { buildTool } from "../tools/build.ts";
import { callTool } from "../tools/call.ts";
import { inspectUpload } from "../tools/inspect.ts";
import type { Attempt, Outcome, RunContext } from "./attempt.ts";
import { BlocksRun } from "./blocks-run.ts";
import { runCases } from "./cases.ts";

export function runJob(context: RunContext, attempt: Attempt): Promise<Outcome> {
  const { blocks = [], call, build, inspect, cases } = attempt.job;
  if (call) return callTool(context, attempt, call);
  if (build) return buildTool(context, attempt, build);
  if (inspect) return inspectUpload(context, attempt, inspect);
  if (cases) return runCases(context, attempt, blocks, cases);
  return new BlocksRun(context, attempt).run(blocks);
}
