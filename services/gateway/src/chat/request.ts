import { ToolyardError } from "@toolyard/errors";
import { DEFAULT_TIMEOUT_SECONDS, DEFAULT_TOTAL_TIMEOUT_SECONDS, timeoutSchema, tokenSchema } from "@toolyard/jobs";
import { toolTypeSchema } from "@toolyard/tools";
import { z } from "zod";
import { fileIdSchema } from "../files/schemas.ts";
import { listOf, parseInput } from "../http/validation.ts";
import { TOOL_SERVER_MODEL } from "../status/models.ts";

const MAX_MESSAGES = 10_000;
const MAX_PARTS = 10_000;
const MAX_INPUT_FILES = 1000;

const messageSchema = z.object({
  role: z.string(),
  content: z
    .unknown()
    .optional()
    .describe("A string, or a list of parts. The tool server reads only the last user message's text"),
});

const partSchema = z
  .object({ type: z.string(), text: z.string().optional() })
  .refine(({ type, text }) => type !== "text" || text !== undefined, { path: ["text"], error: "is required" });
const partsSchema = listOf(partSchema, MAX_PARTS);
const textSchema = z.string("must be a string or a list of text parts");

/** OpenAI's other fields are dropped. */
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
  container: tokenSchema.nullish().describe("A container's id: its files and Python variables carry over"),
  agent_id: z.string().max(200).nullish().describe("An agent's id or name"),
  call_id: z.string().max(64).nullish().describe("A call, which holds the conversation so far"),
  agent_tools: z
    .union([z.enum(["auto", "all", "any"]), listOf(z.string().max(200), 128)])
    .nullish()
    .describe(
      "Names of tools to give the agent, beside its own and those enabled by default; `all` or `any` for every one",
    ),
  agent_type: z.enum(["auto", "general", "tool_builder"]).nullish(),
  tool_type: toolTypeSchema.nullish().describe("What the Tool Builder writes; `general_code` by default"),
  agent_max_turns: z.int().positive().nullish().describe("Lowers the limit of TOOLYARD_AGENT_MAX_TURNS"),
  temperature: z.number().nullish().describe("For the agent's model, as are the next four"),
  top_p: z.number().nullish(),
  seed: z.int().nullish(),
  max_tokens: z.int().nullish(),
  max_completion_tokens: z.int().nullish(),
  tools: z.unknown().optional().describe("Refused in agent chat, whose tools run in Toolyard"),
});
export type ChatRequest = z.output<typeof chatRequestSchema>;

export function lastUserText({ messages }: ChatRequest): string {
  const index = messages.findLastIndex(({ role }) => role === "user");
  if (index < 0) {
    throw new ToolyardError("invalid_request", 'messages: must hold one with the role "user"', { param: "messages" });
  }
  return textOf(messages[index]?.content, index);
}

/** A model should not answer as if it had seen an image that it never got, so an agent refuses other parts. */
export function textOf(content: unknown, index: number, { onlyText = false } = {}): string {
  const at = ["messages", index, "content"];
  if (!Array.isArray(content)) return parseInput(textSchema, content, at);
  const parts = parseInput(partsSchema, content, at);
  const other = onlyText && parts.find(({ type }) => type !== "text");
  if (other) {
    const message = `messages[${index}]: only text parts are read, not ${other.type.slice(0, 40)}. Send files as agent_files.`;
    throw new ToolyardError("invalid_request", message, { param: "messages" });
  }
  // Each part starts a line, so that a fence at its start counts.
  return parts.flatMap(({ text }) => text?.replace(/\r?\n$/, "") ?? []).join("\n");
}
