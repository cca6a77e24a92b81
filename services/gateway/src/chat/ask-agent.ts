import type { ChatEnding, ChatOrder, Message, Step } from "@toolyard/agents";
import { ToolyardError } from "@toolyard/errors";
import { DEFAULT_TOTAL_TIMEOUT_SECONDS } from "@toolyard/jobs";
import { requireScope } from "@toolyard/rpc";
import { formatBytes, MiB } from "@toolyard/settings";
import type { FastifyRequest } from "fastify";
import type { Gateway } from "../gateway.ts";
import { type Answer, type Progress, toUsage } from "./completion.ts";
import { type ChatRequest, textOf } from "./request.ts";

/** About a million tokens. */
const MAX_CONVERSATION_BYTES = 4 * MiB;

export async function askAgent(
  { agents }: Gateway,
  { id: request_id, body, caller, exchange }: FastifyRequest<{ Body: ChatRequest }>,
  id: string,
  progress?: Progress,
): Promise<Answer> {
  const order = { id, request_id, ...toOrder(body) };
  if (order.builds) requireScope(caller, ["configure"]);
  const steps: Step[] = [];
  let content = "";
  let ending: ChatEnding | undefined;
  try {
    for await (const { event } of agents.chat({ caller, order }, exchange.controller.signal)) {
      if (!event) continue;
      if ("ending" in event) ending = event.ending;
      if ("text" in event) {
        content += event.text;
        await progress?.onOutput(event.text);
      }
      if ("step" in event) {
        exchange.codeMayHaveRun = true;
        if (event.step.status !== "running") steps.push(event.step);
        await progress?.onStep(event.step);
      }
    }
  } catch (error) {
    if (!(error instanceof ToolyardError) || steps.length === 0) throw error;
    const message = `${error.message} The steps so far are at /v1/chat/completions/${id}/steps.`;
    throw new ToolyardError(error.code, message, { ...error.details, cause: error.cause });
  }
  const { finish_reason, tokens, files, results, tool } = ending as ChatEnding;
  return { content, finish_reason, usage: { ...toUsage(files, results, tokens), steps, tool } };
}

function toOrder(body: ChatRequest): Omit<ChatOrder, "id" | "request_id"> {
  const { agent_id, call_id, agent_tools, temperature, top_p, seed, max_tokens, max_completion_tokens } = body;
  const builds = body.agent_type === "tool_builder" ? (body.tool_type ?? "general_code") : undefined;
  if (Array.isArray(body.tools) && body.tools.length > 0) {
    refuse("tools", "an agent calls only tools that Toolyard runs. Attach them to it, or name them in agent_tools");
  }
  if (builds && (agent_id || call_id)) refuse("agent_type", "the Tool Builder takes no agent_id or call_id");
  const named = Array.isArray(agent_tools) ? [...new Set(agent_tools)] : [];
  const sampling = Object.entries({ temperature, top_p, seed, max_tokens, max_completion_tokens });
  return {
    ...readMessages(body),
    agent_id: agent_id ?? undefined,
    call_id: call_id ?? undefined,
    tools: agent_tools === "all" || agent_tools === "any" ? "all" : named,
    builds,
    files: [...new Set(body.agent_files)],
    container: body.container ?? undefined,
    pool: body.pool ?? undefined,
    timeout_seconds: body.autogen_timeout ?? undefined,
    total_timeout_seconds: body.autogen_total_timeout ?? DEFAULT_TOTAL_TIMEOUT_SECONDS,
    max_turns: body.agent_max_turns ?? undefined,
    sampling: Object.fromEntries(sampling.filter(([, value]) => value !== null)),
  };
}

function readMessages(body: ChatRequest): Pick<ChatOrder, "instructions" | "messages"> {
  const instructions: string[] = [];
  const messages: Message[] = [];
  let bytes = 0;
  for (const [index, { role, content: given }] of body.messages.entries()) {
    const content = textOf(given ?? "", index, { onlyText: true });
    bytes += Buffer.byteLength(content);
    if (role === "user" || role === "assistant") messages.push({ role, content });
    else if (role === "system" || role === "developer") instructions.push(content);
    else refuse(`messages[${index}].role`, 'must be "system", "developer", "user" or "assistant"');
  }
  if (bytes > MAX_CONVERSATION_BYTES) {
    const message = `The messages are larger than ${formatBytes(MAX_CONVERSATION_BYTES)}. Send documents as agent_files.`;
    throw new ToolyardError("too_large", message, { param: "messages" });
  }
  const last = messages.at(-1);
  if (last?.role !== "user" || !last.content.trim()) refuse("messages", "must end with some text from the user");
  return { instructions, messages };
}

function refuse(param: string, fault: string): never {
  throw new ToolyardError("invalid_request", `${param}: ${fault}.`, { param });
}
