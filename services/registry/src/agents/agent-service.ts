import { randomUUID } from "node:crypto";
import type { Agent, AgentFields } from "@toolyard/agents";
import { ToolyardError } from "@toolyard/errors";
import { parseExact } from "@toolyard/exact-json";
import type { Caller, RegistryHandlers } from "@toolyard/rpc";
import { newEntry } from "../audit/entries.ts";
import { type Outbox, outboxWith } from "../audit/outbox.ts";
import { requireRevision } from "../database/revisions.ts";
import type { ToolStore } from "../tools/tool-store.ts";
import { type AgentDocument, type AgentStore, toAgent } from "./agent-store.ts";
import { pinAttachments } from "./pinning.ts";

interface Dependencies {
  agents: AgentStore;
  tools: ToolStore;
  outbox: Outbox;
}

/** The gateway has checked each request's fields against the schemas in libs/agents. */
export function agentService({ agents, tools, outbox }: Dependencies): RegistryHandlers["agents"] {
  const find = (it: { caller: Caller; agent: string }): Promise<AgentDocument> =>
    agents.get(it.caller.workspace, it.agent);

  async function swap(before: AgentDocument | undefined, after: AgentDocument): Promise<void> {
    if (await agents.swap(before, after)) return;
    throw new ToolyardError("conflict", "The agent has just been changed by another request. Try again.");
  }

  async function save(
    caller: Caller,
    fields: AgentFields,
    before?: AgentDocument,
    expectedRevision?: number,
  ): Promise<Agent> {
    if (before) requireRevision("agent", before, expectedRevision);
    const { workspace } = caller;
    const tool_refs = await pinAttachments(tools, workspace, fields.tool_refs);
    const now = new Date();
    const after: AgentDocument = {
      ...(before ?? { _id: randomUUID(), workspace, owner: caller.owner, created_at: now }),
      name: fields.name,
      revision: (before?.revision ?? 0) + 1,
      fields_json: JSON.stringify({ ...fields, tool_refs }),
      pins: tool_refs.map(({ tool_id, version }) => ({ tool_id, version })),
      updated_at: now,
    };
    const action = before ? "agent.updated" : "agent.created";
    after.outbox = outboxWith(before, newEntry(caller, action, [after._id, after.name], { pins: after.pins }));
    await swap(before, after);
    try {
      // A deletion that looked for agents before this one was written must start over, or has won.
      for (const { tool_id, version } of after.pins) {
        await tools.change(workspace, tool_id, (tool) => tools.version(tool, version).then(() => ({})));
      }
    } catch (error) {
      await agents.swap(after, before);
      throw error;
    }
    await outbox.flush("agents", after);
    return toAgent(after);
  }

  return {
    CreateAgent: ({ caller, fields }) => save(caller, fields),
    ReplaceAgent: async (it) => save(it.caller, it.fields, await find(it), it.expected_revision),
    async UpdateAgent(it) {
      const before = await find(it);
      const fields = Object.assign(parseExact(before.fields_json) as AgentFields, it.changes);
      return save(it.caller, fields, before, it.expected_revision);
    },
    GetAgent: async ({ workspace, agent }) => toAgent(await agents.get(workspace, agent)),
    ListAgents: async ({ caller, limit, offset }) => ({
      agents: (await agents.list(caller.workspace, limit, offset)).map(toAgent),
    }),
    async DeleteAgent(it) {
      const agent = await find(it);
      // The trail keeps what was deleted, so that it can be made again.
      const entry = newEntry(it.caller, "agent.deleted", [agent._id, agent.name], { agent_json: agent.fields_json });
      const deleted = {
        ...agent,
        revision: agent.revision + 1,
        outbox: outboxWith(agent, { ...entry, deletes: true }),
      };
      await swap(agent, deleted);
      await outbox.flush("agents", deleted);
      return {};
    },
  };
}
