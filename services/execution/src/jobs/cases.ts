import type { Block, CaseResult } from "@toolyard/jobs";
import { KiB } from "@toolyard/settings";
import { type Attempt, type Outcome, outputLimit, type RunContext } from "./attempt.ts";
import { BlocksRun } from "./blocks-run.ts";
import { timeoutVerdict } from "./endings.ts";
import { Transcription } from "./transcription.ts";

/** A case may print this much though its equal share is smaller, while the job has output to spare. */
const USUAL_OUTPUT_BYTES = 16 * KiB;

/** Runs the blocks once for each case, each time in a fresh sandbox. The job ends as its first failed case does. */
export async function runCases(
  context: RunContext,
  attempt: Attempt,
  blocks: Block[],
  cases: { stdin: string }[],
): Promise<Outcome> {
  const startedAt = performance.now();
  const limitBytes = outputLimit(context, attempt.job);
  // Half of its equal share is kept for each case, so that the first ones cannot leave the last without output.
  const keptBytes = Math.floor(limitBytes / cases.length / 2);
  let leftBytes = limitBytes;
  const results: CaseResult[] = [];
  let tools: Outcome["tools"];
  for (const [index, { stdin }] of cases.entries()) {
    using resources = new DisposableStack();
    const leftCases = cases.length - index;
    const spareBytes = Math.min(leftBytes - (leftCases - 1) * keptBytes, USUAL_OUTPUT_BYTES);
    const output = new Transcription(Math.max(Math.floor(leftBytes / leftCases), spareBytes), attempt.job);
    const own = { ...attempt, job: { ...attempt.job, stdin }, output, resources };
    const isTimeUp = performance.now() - startedAt >= attempt.job.total_timeout_seconds * 1000;
    const outcome = isTimeUp
      ? timedOut(own)
      : await new BlocksRun(context, own, { startedAt, isFirst: index === 0 }).run(blocks);
    const { status, exit_code, files } = outcome;
    tools ??= outcome.tools;
    results.push({ status, exit_code, blocks: outcome.blocks, files, results: outcome.results, ...output.finish() });
    leftBytes -= output.keptBytes;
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

/** For a case that the job has no time left for, and which therefore needs no sandbox or files. */
function timedOut({ job, output }: Attempt): Outcome {
  const { exitCode, note = "" } = timeoutVerdict({ kind: "total_timeout", seconds: job.total_timeout_seconds });
  output.note(note);
  return { status: "timed_out", exit_code: exitCode, blocks: [], files: [] };
}
