import { type Agent, type CallDetail, type Entry, missingVariables, type Variables } from "@toolyard/agents";
import { ToolyardError } from "@toolyard/errors";
import type { Caller } from "@toolyard/rpc";
import { formatBytes, MiB } from "@toolyard/settings";
import type { Dependencies } from "../dependencies.ts";

/** With what one more request can add, a call still fits a gRPC message. */
const MAX_CALL_BYTES = 16 * MiB;

/** A call, or a request without one, which is a call of its own. */
export interface Conversation {
  id: string;
  agent: Agent | undefined;
  variables: Variables;
  call: CallDetail | undefined;
  entries: Entry[];
}

export async function openConversation(
  dependencies: Dependencies,
  caller: Caller,
  { id, agent_id, call_id }: { id: string; agent_id?: string | undefined; call_id?: string | undefined },
): Promise<Conversation> {
  const call = call_id
    ? await dependencies.registry.conversations.GetConversation({ caller, agent: agent_id, id: call_id })
    : undefined;
  if (call && Buffer.byteLength(JSON.stringify(call)) > MAX_CALL_BYTES) {
    throw new ToolyardError("too_large", `The call holds more than ${formatBytes(MAX_CALL_BYTES)}. Start another.`, {
      param: "call_id",
    });
  }
  const tool = call?.agent_id ?? agent_id;
  const agent = tool ? await dependencies.agents.get({ workspace: caller.workspace, key_id: "", tool }) : undefined;
  const variables = { ...agent?.template_defaults, ...call?.arguments };
  const missing = missingVariables(agent?.tool_refs ?? [], variables);
  if (missing.length > 0) {
    throw new ToolyardError(
      "invalid_request",
      `Start a call with the arguments that the agent's tools need: ${missing.join(", ")}.`,
      { param: "call_id" },
    );
  }
  return { id: call?.id ?? id, agent, variables, call, entries: call?.entries ?? [] };
}
