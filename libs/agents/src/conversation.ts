/** A conversation with an agent that Toolyard keeps. The public API has SLNG's word for it, "call". */
import { producedFileSchema, tokenSchema, versionSchema } from "@toolyard/jobs";
import { z } from "zod";
import { conversationEventNameSchema } from "./attachment.ts";
import { variablesSchema } from "./variables.ts";

export const stepSchema = z.object({
  id: z.string(),
  type: z.enum(["code", "call", "build", "test", "prompt"]).describe("The last three are the Tool Builder's"),
  event: conversationEventNameSchema.optional().describe("What made a tool run that the model did not call"),
  tool: z.string().nullable(),
  input: z.string().describe("The code, or the arguments as JSON"),
  status: z.enum(["running", "succeeded", "failed", "timed_out"]),
  output: z.string().describe("As the model read it. The execution has all of it"),
  execution_id: z.string().nullable(),
  files: z.array(producedFileSchema),
  duration_ms: z.number(),
  removed_files: z.array(z.string()).optional(),
});
export type Step = z.output<typeof stepSchema>;

export const messageSchema = z.object({ role: z.enum(["user", "assistant"]), content: z.string() });
export type Message = z.output<typeof messageSchema>;

/** One message or one step of a chat. They are ordered by `turn_at`, then `index`. */
export const entrySchema = z.object({
  id: z.string(),
  index: z.int(),
  message: messageSchema.extend({ files: z.array(z.string()).optional() }).optional(),
  step: stepSchema.optional(),
  turn_at: z.number().describe("When its request began, in milliseconds since 1970"),
});
export type Entry = z.output<typeof entrySchema>;

export const newConversationSchema = z.object({
  arguments: variablesSchema.default({}).describe("Values for `{{name}}` in the agent's prompt and tools' arguments"),
  container: tokenSchema.optional().describe("Where the call's code runs, unless a chat names another"),
});

export type NewConversation = z.output<typeof newConversationSchema>;

export const conversationSchema = z.object({
  id: z.string(),
  call_id: z.string().describe("The same as `id`, for SLNG's clients"),
  agent_id: z.string(),
  key_id: z.string(),
  status: z.enum(["active", "ended"]),
  arguments: variablesSchema,
  container: z.string().optional(),
  created_at: z.iso.datetime(),
  ended_at: z.iso.datetime().nullable(),
});
export type ConversationRecord = z.output<typeof conversationSchema>;

export const conversationDetailSchema = conversationSchema.extend({ entries: z.array(entrySchema) });
export type ConversationDetail = z.output<typeof conversationDetailSchema>;

export const conversationEventSchema = z.object({
  v: versionSchema,
  event: conversationEventNameSchema.describe("What has happened"),
  call_id: z.string().describe("The call's id"),
  agent_id: z.string().describe("The call's agent"),
  key_id: z
    .string()
    .describe("The key that sent the chat request; for `call_start` and `call_end`, the one that started the call"),
  source_attachment_id: z.string().optional().describe("The attachment whose tool succeeded or failed"),
  execution_id: z.string().nullish().describe("The run that succeeded or failed"),
});
export type ConversationEvent = z.output<typeof conversationEventSchema>;
