/** What the gateway and the agent service exchange for one chat request. Both are Toolyard's, so these are only types. */
import type { ProducedFile, RichResult } from "@toolyard/jobs";
import type { ToolType } from "@toolyard/tools";
import { z } from "zod";
import type { Message, Step } from "./call.ts";

export interface ChatOrder {
  id: string;
  request_id: string;
  /** The request's system messages. */
  instructions: string[];
  /** The last is a user's. */
  messages: Message[];
  agent_id?: string | undefined;
  call_id?: string | undefined;
  tools: string[] | "all";
  /** Set for the Tool Builder. */
  builds?: ToolType | undefined;
  files: string[];
  container?: string | undefined;
  pool?: string | undefined;
  timeout_seconds?: number | undefined;
  total_timeout_seconds: number;
  max_turns?: number | undefined;
  /** Passed on to the model server. */
  sampling: object;
}

export const builtToolSchema = z.object({
  id: z.string(),
  name: z.string(),
  passed: z.boolean().describe("Whether its test succeeded"),
});
export type BuiltTool = z.output<typeof builtToolSchema>;

export interface ChatEnding {
  finish_reason: "stop" | "length" | "content_filter";
  tokens: { prompt_tokens: number; completion_tokens: number };
  files: ProducedFile[];
  results: RichResult[];
  tool?: BuiltTool | undefined;
}

export type ChatEvent = { text: string } | { step: Step } | { ending: ChatEnding };
