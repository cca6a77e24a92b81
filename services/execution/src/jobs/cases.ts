import type { Block, CaseResult } from "@toolyard/jobs";
import { KiB } from "@toolyard/settings";
import { type Attempt, type Outcome, outputLimit, type RunContext } from "./attempt.ts";
import { BlocksRun } from "./blocks-run.ts";
import { Transcription } from "./transcription.ts";

/** The cases share the job's output limit, down to this much each. */
const LEAST_OUTPUT_BYTES = 16 * KiB;

/** Runs the blocks once for each case, each time in a fresh sandbox. The job ends as its first failed case does. */
export async function runCases(
  context: RunContext,
  attempt: Attempt,
  blocks: Block[],
  cases: { stdin: string }[],
): Promise<Outcome> {
  const startedAt = performance.now();
  const limitBytes = outputLimit(context, attempt.job);
  const shareBytes = Math.min(limitBytes, Math.max(Math.floor(limitBytes / cases.length), LEAST_OUTPUT_BYTES));
  const results: CaseResult[] = [];
  let tools: Outcome["tools"];
  for (const { stdin } of cases) {
    using resources = new DisposableStack();
    const output = new Transcription(shareBytes, attempt.job);
    const run = new BlocksRun(context, { ...attempt, job: { ...attempt.job, stdin }, output, resources }, startedAt);
    const outcome = await run.run(blocks);
    const { status, exit_code, files } = outcome;
    tools = outcome.tools;
    results.push({ status, exit_code, blocks: outcome.blocks, files, results: outcome.results, ...output.finish() });
    if (status === "cancelled") break;
  }
  const ending = results.find((it) => it.status === "cancelled") ?? results.find((it) => it.status !== "succeeded");
  const files = results.flatMap((it) => it.files);
  return {
    status: ending?.status ?? "succeeded",
    exit_code: ending ? ending.exit_code : 0,
    blocks: [],
    files,
    tools,
    cases: results,
  };
}
