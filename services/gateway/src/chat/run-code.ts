import { readBlocks } from "@toolyard/blocks";
import { type ErrorCode, httpStatusByCode, ToolyardError } from "@toolyard/errors";
import {
  DEFAULT_POOL,
  DEFAULT_TIMEOUT_SECONDS,
  DEFAULT_TOTAL_TIMEOUT_SECONDS,
  type Job,
  type JobResult,
  newJobId,
  SCHEMA_VERSION,
} from "@toolyard/jobs";
import type { RegistryClient } from "@toolyard/rpc";
import type { FastifyRequest } from "fastify";
import type { Gateway } from "../gateway.ts";
import type { Outcome } from "./completion.ts";
import type { Progress } from "./completion-stream.ts";
import { type ChatRequest, lastUserText } from "./request.ts";

/** Runs the blocks of a request's last user message as one job. */
export async function runCode(
  { settings, registry, jobs }: Gateway,
  { id: request_id, body, caller, exchange }: FastifyRequest<{ Body: ChatRequest }>,
  progress?: Progress,
): Promise<Outcome> {
  const found = readBlocks(lastUserText(body), settings.TOOLYARD_MAX_BLOCKS);
  if (found.kind === "too_many_blocks") {
    const message = `The message has more than ${settings.TOOLYARD_MAX_BLOCKS} code blocks (TOOLYARD_MAX_BLOCKS).`;
    throw new ToolyardError("too_large", message, { param: "messages" });
  }
  const files = [...new Set(body.agent_files)];
  if (files.length > 0) await checkInputFiles(registry, caller.workspace, files);
  if (found.kind !== "blocks") {
    const output = `${found.message}\n`;
    progress?.onOutput(output);
    return { jobId: null, exitCode: 1, output, blocks: [], files: [] };
  }

  const job: Job = {
    v: SCHEMA_VERSION,
    id: newJobId(),
    request_id,
    blocks: found.blocks,
    files,
    stdin: body.stdin ?? "",
    timeout_seconds: body.autogen_timeout ?? DEFAULT_TIMEOUT_SECONDS,
    total_timeout_seconds: body.autogen_total_timeout ?? DEFAULT_TOTAL_TIMEOUT_SECONDS,
    stream_output: progress !== undefined,
  };
  exchange.jobId = job.id;
  const origin = { pool: DEFAULT_POOL, workspace: caller.workspace, keyId: caller.id };
  const onAccepted = (): void => {
    exchange.codeMayHaveRun = true;
    progress?.onAccepted();
  };
  const { signal } = exchange.controller;
  try {
    return toOutcome(await jobs.run(origin, job, { signal, onAccepted, onOutput: progress?.onOutput }));
  } catch (error) {
    // A queue that did not answer, unlike one that refused, may have the job.
    if (error instanceof ToolyardError && error.code === "unavailable" && error.cause) exchange.codeMayHaveRun = true;
    throw error;
  }
}

async function checkInputFiles(registry: RegistryClient, workspace: string, ids: string[]): Promise<void> {
  const param = "agent_files";
  const { files } = await registry.files.GetFiles({ workspace, ids }).catch((error: ToolyardError) => {
    throw error.code === "not_found" ? new ToolyardError("not_found", error.message, { param }) : error;
  });
  const names = new Set<string>();
  for (const { filename } of files) {
    if (names.has(filename)) {
      const message = `agent_files: two files are named "${filename}", and one would overwrite the other.`;
      throw new ToolyardError("invalid_request", message, { param });
    }
    names.add(filename);
  }
}

function toOutcome({ id, status, error, exit_code, transcript, blocks, files }: JobResult): Outcome {
  if (error) {
    // An executor of a newer release may give a code that this one does not know.
    const code = Object.hasOwn(httpStatusByCode, error.code) ? (error.code as ErrorCode) : "internal";
    throw new ToolyardError(code, error.message);
  }
  if (exit_code === null) throw new ToolyardError("unavailable", `The job was ${status} before it had finished.`);
  return { jobId: id, exitCode: exit_code, output: transcript.output, blocks, files };
}
