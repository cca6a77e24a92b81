import { readBlocks } from "@toolyard/blocks";
import { ToolyardError } from "@toolyard/errors";
import { type JobResult, newJob, type Transcript, throwIfUnfinished } from "@toolyard/jobs";
import type { FastifyRequest } from "fastify";
import type { Gateway } from "../gateway.ts";
import { runForRequest } from "../http/jobs.ts";
import { type Answer, type Progress, toUsage } from "./completion.ts";
import { type ChatRequest, lastUserText } from "./request.ts";

/** Runs the blocks of a request's last user message as one job. */
export async function runCode(
  gateway: Gateway,
  { id: request_id, body, caller, exchange }: FastifyRequest<{ Body: ChatRequest }>,
  progress?: Progress,
): Promise<Answer> {
  const { settings } = gateway;
  const found = readBlocks(lastUserText(body), settings.TOOLYARD_MAX_BLOCKS);
  if (found.kind === "too_many_blocks") {
    const message = `The message has more than ${settings.TOOLYARD_MAX_BLOCKS} code blocks (TOOLYARD_MAX_BLOCKS).`;
    throw new ToolyardError("too_large", message, { param: "messages" });
  }
  const files = [...new Set(body.agent_files)];
  if (found.kind !== "blocks") {
    const output = `${found.message}\n`;
    await progress?.onOutput(output);
    return toAnswer({ output }, { id: null, exit_code: 1, blocks: [], files: [] });
  }

  const job = newJob({
    kind: "blocks",
    request_id,
    blocks: found.blocks,
    files,
    container: body.container ?? undefined,
    stdin: body.stdin ?? undefined,
    timeout_seconds: body.autogen_timeout ?? undefined,
    total_timeout_seconds: body.autogen_total_timeout ?? undefined,
    stream_output: progress !== undefined,
  });
  const result = await runForRequest(gateway, { caller, exchange }, { job, pool: body.pool }, progress);
  throwIfUnfinished(result);
  return toAnswer(result.transcript, result);
}

function toAnswer(
  { output: content, results }: Pick<Transcript, "output" | "results">,
  {
    id,
    exit_code,
    blocks,
    files,
    container,
  }: Pick<JobResult, "blocks" | "files" | "container"> & { id: string | null; exit_code: number },
): Answer {
  const summary = `exitcode: ${exit_code} (execution ${exit_code === 0 ? "succeeded" : "failed"})\nCode output: ${content.trim()}`;
  return {
    content,
    finish_reason: "stop",
    usage: { ...toUsage(files, results), container, summary, exit_code, execution_id: id, blocks },
  };
}
