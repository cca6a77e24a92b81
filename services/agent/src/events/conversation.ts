import { type Agent, type ConversationDetail, type Entry, missingVariables, type Variables } from "@toolyard/agents";
import { ToolyardError } from "@toolyard/errors";
import type { Caller } from "@toolyard/rpc";
import { formatBytes, MiB } from "@toolyard/settings";
import type { Dependencies } from "../dependencies.ts";

/** With what one more request can add, a conversation still fits a gRPC message. */
const MAX_CONVERSATION_BYTES = 16 * MiB;

/** A chat that names no kept conversation has no record, and is a conversation of its own. */
export interface Conversation {
  id: string;
  agent: Agent | undefined;
  variables: Variables;
  record: ConversationDetail | undefined;
  entries: Entry[];
}

export async function openConversation(
  dependencies: Dependencies,
  caller: Caller,
  { id, agent_id, call_id }: { id: string; agent_id?: string | undefined; call_id?: string | undefined },
): Promise<Conversation> {
  const record = call_id
    ? await dependencies.registry.conversations.GetConversation({ caller, agent: agent_id, id: call_id })
    : undefined;
  if (record && Buffer.byteLength(JSON.stringify(record)) > MAX_CONVERSATION_BYTES) {
    throw new ToolyardError(
      "too_large",
      `The call holds more than ${formatBytes(MAX_CONVERSATION_BYTES)}. Start another.`,
      {
        param: "call_id",
      },
    );
  }
  const tool = record?.agent_id ?? agent_id;
  const agent = tool ? await dependencies.agents.get({ workspace: caller.workspace, key_id: "", tool }) : undefined;
  const variables = { ...agent?.template_defaults, ...record?.arguments };
  const missing = missingVariables(agent?.tool_refs ?? [], variables);
  if (missing.length > 0) {
    throw new ToolyardError(
      "invalid_request",
      `Start a call with the arguments that the agent's tools need: ${missing.join(", ")}.`,
      { param: "call_id" },
    );
  }
  return { id: record?.id ?? id, agent, variables, record, entries: record?.entries ?? [] };
}
