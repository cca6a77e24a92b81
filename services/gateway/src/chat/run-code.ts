import { readBlocks } from "@toolyard/blocks";
import { ToolyardError } from "@toolyard/errors";
import { newJob, throwIfUnfinished } from "@toolyard/jobs";
import type { FastifyRequest } from "fastify";
import type { Gateway } from "../gateway.ts";
import { runForRequest } from "../http/jobs.ts";
import type { Outcome } from "./completion.ts";
import type { Progress } from "./completion-stream.ts";
import { type ChatRequest, lastUserText } from "./request.ts";

/** Runs the blocks of a request's last user message as one job. */
export async function runCode(
  gateway: Gateway,
  { id: request_id, body, caller, exchange }: FastifyRequest<{ Body: ChatRequest }>,
  progress?: Progress,
): Promise<Outcome> {
  const { settings } = gateway;
  const found = readBlocks(lastUserText(body), settings.TOOLYARD_MAX_BLOCKS);
  if (found.kind === "too_many_blocks") {
    const message = `The message has more than ${settings.TOOLYARD_MAX_BLOCKS} code blocks (TOOLYARD_MAX_BLOCKS).`;
    throw new ToolyardError("too_large", message, { param: "messages" });
  }
  const files = [...new Set(body.agent_files)];
  if (found.kind !== "blocks") {
    const output = `${found.message}\n`;
    progress?.onOutput(output);
    return { jobId: null, exitCode: 1, output, blocks: [], files: [] };
  }

  const job = newJob({
    request_id,
    blocks: found.blocks,
    files,
    stdin: body.stdin ?? undefined,
    timeout_seconds: body.autogen_timeout ?? undefined,
    total_timeout_seconds: body.autogen_total_timeout ?? undefined,
    stream_output: progress !== undefined,
  });
  const result = await runForRequest(gateway, { caller, exchange }, job, { ...progress, pool: body.pool });
  throwIfUnfinished(result);
  const { id: jobId, exit_code: exitCode, transcript, blocks } = result;
  return { jobId, exitCode, output: transcript.output, blocks, files: result.files };
}
