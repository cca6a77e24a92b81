import type { BlocksJob, CaseResult, CasesJob } from "@toolyard/jobs";
import { KiB } from "@toolyard/settings";
import { type TimeLimit, timeLimit, timeoutVerdict } from "../commands/verdicts.ts";
import { Transcription } from "../output/transcription.ts";
import { type Attempt, type Dependencies, type Outcome, outputLimit } from "./attempt.ts";
import { BlocksRun } from "./blocks.ts";

/** A case may print this much though its equal share is smaller, while the job has output to spare. */
const USUAL_OUTPUT_BYTES = 16 * KiB;

/** Runs the blocks once for each case, each time in a fresh sandbox. The job ends as its first failed case does. */
export async function runCases(dependencies: Dependencies, attempt: Attempt, job: CasesJob): Promise<Outcome> {
  const { cases, ...shared } = job;
  const limitBytes = outputLimit(dependencies.settings, job);
  // Half of its equal share is kept for each case, so that the first ones cannot leave the last without output.
  const keptBytes = Math.floor(limitBytes / cases.length / 2);
  let leftBytes = limitBytes;
  const results: CaseResult[] = [];
  let tools: Outcome["tools"];
  for (const [index, { stdin }] of cases.entries()) {
    using resources = new DisposableStack();
    const leftCases = cases.length - index;
    const spareBytes = Math.min(leftBytes - (leftCases - 1) * keptBytes, USUAL_OUTPUT_BYTES);
    const output = new Transcription(Math.max(Math.floor(leftBytes / leftCases), spareBytes), job);
    const caseJob: BlocksJob = { ...shared, kind: "blocks", stdin };
    const time = timeLimit(job, attempt.startedAt);
    const outcome =
      time.leftMs <= 0
        ? timedOut(time, output)
        : await new BlocksRun(dependencies, { ...attempt, output, resources }, caseJob, {
            isFirstCase: index === 0,
          }).run();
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
function timedOut(time: TimeLimit, output: Transcription): Outcome {
  const { exitCode, note = "" } = timeoutVerdict(time);
  output.note(note);
  return { status: "timed_out", exit_code: exitCode, blocks: [], files: [] };
}
