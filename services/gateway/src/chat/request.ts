import { ToolyardError } from "@toolyard/errors";
import { DEFAULT_TIMEOUT_SECONDS, DEFAULT_TOTAL_TIMEOUT_SECONDS, timeoutSchema, tokenSchema } from "@toolyard/jobs";
import { z } from "zod";
import { fileIdSchema } from "../files/schemas.ts";
import { listOf, parseInput } from "../http/validation.ts";
import { TOOL_SERVER_MODEL } from "../status/models.ts";

const MAX_MESSAGES = 10_000;
const MAX_PARTS = 10_000;
const MAX_INPUT_FILES = 1000;

const messageSchema = z.object({
  role: z.string(),
  content: z.unknown().optional().describe("A string, or a list of parts. Only the last user message's text is read"),
});

const partSchema = z
  .object({ type: z.string(), text: z.string().optional() })
  .refine(({ type, text }) => type !== "text" || text !== undefined, { path: ["text"], error: "is required" });
const partsSchema = listOf(partSchema, MAX_PARTS);
const textSchema = z.string("must be a string or a list of text parts");

/** Ignoring one of these would run the code somewhere else than was asked for. */
const notAvailable = z.null("is not available in this version of Toolyard").optional();

/** OpenAI's other fields, such as `temperature`, mean nothing without a model and are dropped. */
export const chatRequestSchema = z.object({
  model: z.string().max(256).default(TOOL_SERVER_MODEL.id).describe("Any name; it does not change the result"),
  messages: listOf(messageSchema, MAX_MESSAGES),
  stream: z.boolean().nullish(),
  use_agent_tool: z.boolean().nullish().describe("Run the fenced blocks of the last user message"),
  use_agent: z.boolean().nullish().describe("Agent chat"),
  autogen_timeout: timeoutSchema.nullish().describe(`Seconds for each block; ${DEFAULT_TIMEOUT_SECONDS} by default`),
  autogen_total_timeout: timeoutSchema
    .nullish()
    .describe(`Seconds for all blocks; ${DEFAULT_TOTAL_TIMEOUT_SECONDS} by default`),
  agent_files: listOf(fileIdSchema, MAX_INPUT_FILES).nullish().describe("Ids of files to place in the working folder"),
  stdin: z.string().nullish().describe("The standard input of each block"),
  pool: tokenSchema.nullish().describe("An executor pool that the workspace may use"),
  container: notAvailable,
});
export type ChatRequest = z.output<typeof chatRequestSchema>;

export function lastUserText({ messages }: ChatRequest): string {
  const index = messages.findLastIndex(({ role }) => role === "user");
  if (index < 0) {
    throw new ToolyardError("invalid_request", 'messages: must hold one with the role "user"', { param: "messages" });
  }
  const content = messages[index]?.content;
  const at = ["messages", index, "content"];
  if (!Array.isArray(content)) return parseInput(textSchema, content, at);
  // Each part starts a line, so that a fence at its start counts.
  return parseInput(partsSchema, content, at)
    .flatMap(({ text }) => text?.replace(/\r?\n$/, "") ?? [])
    .join("\n");
}
