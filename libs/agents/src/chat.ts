/** What the gateway and the agent service exchange for one chat request. */
import { producedFileSchema, richResultSchema } from "@toolyard/jobs";
import { toolTypeSchema } from "@toolyard/tools";
import { z } from "zod";
import { messageSchema, stepSchema } from "./conversation.ts";

/** These are passed on to the model server. */
const samplingSchema = z
  .object({
    temperature: z.number(),
    top_p: z.number(),
    seed: z.int(),
    max_tokens: z.int(),
    max_completion_tokens: z.int(),
  })
  .partial();

export const chatOrderSchema = z.object({
  id: z.string(),
  request_id: z.string(),
  /** The request's system messages. */
  instructions: z.array(z.string()),
  /** The last message is a user's. */
  messages: z.array(messageSchema),
  agent_id: z.string().optional(),
  call_id: z.string().optional(),
  tools: z.union([z.array(z.string()), z.literal("all")]),
  /** The kind of tool to build, if the request is for the Tool Builder. */
  builds: toolTypeSchema.optional(),
  files: z.array(z.string()),
  container: z.string().optional(),
  pool: z.string().optional(),
  timeout_seconds: z.number().optional(),
  total_timeout_seconds: z.number(),
  max_turns: z.int().optional(),
  sampling: samplingSchema,
});
export type ChatOrder = z.output<typeof chatOrderSchema>;

export const builtToolSchema = z.object({
  id: z.string(),
  name: z.string(),
  passed: z.boolean().describe("Whether its test succeeded"),
});
export type BuiltTool = z.output<typeof builtToolSchema>;

export const chatEndingSchema = z.object({
  finish_reason: z.enum(["stop", "length", "content_filter"]),
  tokens: z.object({ prompt_tokens: z.number(), completion_tokens: z.number() }),
  files: z.array(producedFileSchema),
  results: z.array(richResultSchema),
  tool: builtToolSchema.optional(),
});
export type ChatEnding = z.output<typeof chatEndingSchema>;

export const chatEventSchema = z.union([
  z.object({ text: z.string() }),
  z.object({ step: stepSchema }),
  z.object({ ending: chatEndingSchema }),
]);
export type ChatEvent = z.output<typeof chatEventSchema>;
