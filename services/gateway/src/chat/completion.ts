import { type BlockResult, blockResultSchema, type ProducedFile, randomHex } from "@toolyard/jobs";
import { z } from "zod";

/** How a request's code ended, whether it succeeded or not. */
export interface Outcome {
  /** Null when there was nothing to run. */
  jobId: string | null;
  exitCode: number;
  output: string;
  blocks: BlockResult[];
  files: ProducedFile[];
}

const usageSchema = z.object({
  prompt_tokens: z.int(),
  completion_tokens: z.int(),
  total_tokens: z.int(),
  summary: z.string().describe("The exit code, then the output"),
  exit_code: z.int(),
  execution_id: z.string().nullable().describe("Null when the message held nothing to run"),
  blocks: z.array(blockResultSchema),
  file_ids_names: z.array(z.record(z.string(), z.string())).describe("For each produced file, {id: path}"),
});

export const completionSchema = z.object({
  id: z.string(),
  object: z.literal("chat.completion"),
  created: z.int(),
  model: z.string(),
  choices: z.array(
    z.object({
      index: z.int(),
      message: z.object({ role: z.literal("assistant"), content: z.string(), refusal: z.null() }),
      finish_reason: z.literal("stop"),
      logprobs: z.null(),
    }),
  ),
  usage: usageSchema,
});

/** What a completion and every chunk of a stream begin with. */
export function newHeading(model: string): { id: string; created: number; model: string } {
  return { id: `chatcmpl-${randomHex()}`, created: Math.floor(Date.now() / 1000), model };
}

export function toCompletion(model: string, outcome: Outcome): z.input<typeof completionSchema> {
  const message = { role: "assistant", content: outcome.output, refusal: null } as const;
  return {
    ...newHeading(model),
    object: "chat.completion",
    choices: [{ index: 0, message, finish_reason: "stop", logprobs: null }],
    usage: toUsage(outcome),
  };
}

export function toUsage({ jobId, exitCode, output, blocks, files }: Outcome): z.input<typeof usageSchema> {
  const verdict = exitCode === 0 ? "succeeded" : "failed";
  return {
    prompt_tokens: 0,
    completion_tokens: 0,
    total_tokens: 0,
    summary: `exitcode: ${exitCode} (execution ${verdict})\nCode output: ${output.trim()}`,
    exit_code: exitCode,
    execution_id: jobId,
    blocks,
    file_ids_names: files.map(({ id, name }) => ({ [id]: name })),
  };
}
