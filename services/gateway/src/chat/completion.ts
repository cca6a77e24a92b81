import { builtToolSchema, type Step, stepSchema } from "@toolyard/agents";
import {
  blockResultSchema,
  completedEventSchema,
  type ProducedFile,
  type RichResult,
  randomHex,
  richResultSchema,
} from "@toolyard/jobs";
import { z } from "zod";

const usageSchema = z.object({
  prompt_tokens: z.int(),
  completion_tokens: z.int(),
  total_tokens: z.int(),
  file_ids_names: z.array(z.record(z.string(), z.string())).describe("For each produced file, {id: path}"),
  results: z.array(richResultSchema).describe("What the code has shown"),
  container: completedEventSchema.shape.container,
  summary: z
    .string()
    .optional()
    .describe("From the tool server, as are the next three: the exit code, then the output"),
  exit_code: z.int().optional(),
  execution_id: z.string().nullish().describe("Null when the message held nothing to run"),
  blocks: z.array(blockResultSchema).optional(),
  steps: z.array(stepSchema).optional().describe("From an agent"),
  tool: builtToolSchema.optional().describe("The Tool Builder's draft"),
});
export type Usage = z.input<typeof usageSchema>;

const finishSchema = z.enum(["stop", "length", "content_filter"]);

export const completionSchema = z.object({
  id: z.string(),
  object: z.literal("chat.completion"),
  created: z.int(),
  model: z.string(),
  choices: z.array(
    z.object({
      index: z.int(),
      message: z.object({ role: z.literal("assistant"), content: z.string(), refusal: z.null() }),
      finish_reason: finishSchema,
      logprobs: z.null(),
    }),
  ),
  usage: usageSchema,
});

export interface Answer {
  content: string;
  finish_reason: z.output<typeof finishSchema>;
  usage: Usage;
}

/** For a request that is streamed. After any of these, an error can no longer have an HTTP status of its own. */
export interface Progress {
  onAccepted(): void;
  /** This and `onStep` give a promise if the client is behind, which the next call waits for. */
  onOutput(text: string): Promise<void> | undefined;
  onStep(step: Step): Promise<void> | undefined;
}

/** What a completion and every chunk of a stream begin with. */
export interface Heading {
  id: string;
  created: number;
  model: string;
}

export function newHeading(model: string): Heading {
  return { id: `chatcmpl-${randomHex()}`, created: Math.floor(Date.now() / 1000), model };
}

export function toCompletion(
  heading: Heading,
  { content, finish_reason, usage }: Answer,
): z.input<typeof completionSchema> {
  const message = { role: "assistant", content, refusal: null } as const;
  return {
    ...heading,
    object: "chat.completion",
    choices: [{ index: 0, message, finish_reason, logprobs: null }],
    usage,
  };
}

export function toUsage(
  files: ProducedFile[],
  results: RichResult[] = [],
  { prompt_tokens = 0, completion_tokens = 0 } = {},
): Usage {
  const file_ids_names = files.map(({ id, name }) => ({ [id]: name }));
  return { prompt_tokens, completion_tokens, total_tokens: prompt_tokens + completion_tokens, file_ids_names, results };
}
