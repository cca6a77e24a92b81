import { randomUUID } from "node:crypto";
import type { AgentFields } from "@toolyard/agents";
import { ToolyardError } from "@toolyard/errors";
import { parseExact } from "@toolyard/exact-json";
import type { Caller, RegistryHandlers } from "@toolyard/rpc";
import { newEntry } from "../audit/entries.ts";
import { type Outbox, outboxWith } from "../audit/outbox.ts";
import { requireRevision } from "../database/revisions.ts";
import { callerOf, document } from "../handlers.ts";
import type { ToolStore } from "../tools/tool-store.ts";
import { type AgentDocument, type AgentStore, toAgent } from "./agent-store.ts";
import { pinAttachments } from "./pinning.ts";

type SentFields = AgentFields & { expected_revision?: number };

interface Dependencies {
  agents: AgentStore;
  tools: ToolStore;
  outbox: Outbox;
}

/** The gateway has checked each request's fields against the schemas in libs/agents. */
export function agentService({ agents, tools, outbox }: Dependencies): RegistryHandlers["agents"] {
  const find = (it: { caller: Caller | null; agent: string }): Promise<AgentDocument> =>
    agents.get(callerOf(it).workspace, it.agent);

  async function swap(before: AgentDocument | undefined, after: AgentDocument): Promise<void> {
    if (await agents.swap(before, after)) return;
    throw new ToolyardError("conflict", "The agent has just been changed by another request. Try again.");
  }

  async function save(
    caller: Caller,
    { expected_revision, ...fields }: SentFields,
    before?: AgentDocument,
  ): Promise<{ json: string }> {
    if (before) requireRevision("agent", before, expected_revision);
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
    return document(toAgent(after));
  }

  return {
    CreateAgent: async (it) => save(callerOf(it), parseExact(it.json) as AgentFields),
    ReplaceAgent: async (it) => save(callerOf(it), parseExact(it.json) as AgentFields, await find(it)),
    async UpdateAgent(it) {
      const before = await find(it);
      return save(
        callerOf(it),
        Object.assign(parseExact(before.fields_json) as AgentFields, parseExact(it.json)),
        before,
      );
    },
    GetAgent: async (it) => document(toAgent(await find(it))),
    ListAgents: async (it) => document((await agents.list(callerOf(it).workspace, it.limit, it.offset)).map(toAgent)),
    async DeleteAgent(it) {
      const agent = await find(it);
      // The trail keeps what was deleted, so that it can be made again.
      const entry = newEntry(callerOf(it), "agent.deleted", [agent._id, agent.name], { agent_json: agent.fields_json });
      const deleted = {
        ...agent,
        revision: agent.revision + 1,
        outbox: outboxWith(agent, { ...entry, deletes: true }),
      };
      await swap(agent, deleted);
      await outbox.flush("agents", deleted);
      return document(null);
    },
  };
}
