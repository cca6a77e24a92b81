import { type Block, newJob, outputWithExitCode, throwIfUnfinished } from "@toolyard/jobs";
import { admit } from "@toolyard/tools";
import type { StepOutcome } from "../steps/journal.ts";
import type { WorkingFiles } from "../steps/working-files.ts";
import type { Chat } from "./chat.ts";

export async function runBlocks(
  { dependencies, caller, order, container, results, signal }: Chat,
  blocks: Block[],
  files?: WorkingFiles,
): Promise<StepOutcome> {
  const { request_id, timeout_seconds, total_timeout_seconds } = order;
  const job = newJob({
    kind: "blocks",
    request_id,
    blocks,
    files: files?.ids,
    container: container?.id,
    timeout_seconds,
    total_timeout_seconds,
  });
  const { origin } = await admit(dependencies.admission, {
    caller,
    job,
    isWrittenForCaller: true,
    preferredPool: order.pool,
  });
  const result = await dependencies.jobs.run(origin, job, { signal });
  throwIfUnfinished(result);
  files?.applyChanges(result);
  if (container) files?.markPlaced();
  results.push(...(result.transcript.results ?? []));
  const { status } = result;
  return {
    status: status === "succeeded" || status === "timed_out" ? status : "failed",
    output: outputWithExitCode(result),
    execution_id: job.id,
    files: result.files,
    removed_files: result.removed_files,
  };
}
