import { randomUUID } from "node:crypto";
import {
  type ConversationEvent,
  type ConversationRecord,
  type Entry,
  missingVariables,
  type NewConversation,
} from "@toolyard/agents";
import { ToolyardError } from "@toolyard/errors";
import { type Bus, SCHEMA_VERSION, subjects, withTrace } from "@toolyard/jobs";
import { type Caller, isAdmin, type RegistryHandlers } from "@toolyard/rpc";
import type { Collection, Db } from "mongodb";
import { insertMissing, scopedId } from "../database/documents.ts";
import { type AgentStore, toAgent } from "./agent-store.ts";

interface ConversationDocument {
  _id: string;
  workspace: string;
  owner: string;
  key_id: string;
  agent_id: string;
  arguments_json: string;
  container?: string | undefined;
  created_at: Date;
  active_at: Date;
  ended_at?: Date;
}

interface EntryDocument extends Pick<Entry, "turn_at" | "index"> {
  _id: string;
  workspace: string;
  owner: string;
  chat_id: string;
  call_id: string;
  json: string;
}

const visibleTo = (caller: Caller): { workspace: string; owner?: string } => ({
  workspace: caller.workspace,
  ...(!isAdmin(caller) && { owner: caller.owner }),
});

function toRecord({
  _id,
  agent_id,
  key_id,
  arguments_json,
  container,
  created_at,
  ended_at,
}: ConversationDocument): ConversationRecord {
  return {
    id: _id,
    call_id: _id,
    agent_id,
    key_id,
    status: ended_at ? "ended" : "active",
    arguments: JSON.parse(arguments_json),
    container,
    created_at: created_at.toISOString(),
    ended_at: ended_at?.toISOString() ?? null,
  };
}

/** Kept conversations, and the messages and steps of chats. */
export class Conversations {
  readonly #conversations: Collection<ConversationDocument>;
  readonly #entries: Collection<EntryDocument>;
  readonly #agents: AgentStore;
  readonly #bus: Bus;

  constructor(database: Db, agents: AgentStore, bus: Bus) {
    this.#conversations = database.collection("calls");
    this.#entries = database.collection("chat_entries");
    this.#agents = agents;
    this.#bus = bus;
  }

  service(): RegistryHandlers["conversations"] {
    return {
      StartConversation: ({ caller, agent, ...fields }) => this.#start(caller, agent, fields),

      ListConversations: async ({ agent, limit, offset: skip, caller }) => {
        const { _id: agent_id } = await this.#agents.get(caller.workspace, agent);
        const conversations = this.#conversations.find(
          { ...visibleTo(caller), agent_id },
          { sort: { created_at: -1 }, limit, skip },
        );
        return { conversations: await conversations.map(toRecord).toArray() };
      },

      GetConversation: async ({ caller, agent, id }) => {
        const conversation = await this.#get(caller, agent, id);
        return { ...toRecord(conversation), entries: await this.#read({ call_id: conversation._id }) };
      },

      EndConversation: async ({ caller, agent, id }) => {
        const { _id } = await this.#get(caller, agent, id);
        const ended = await this.#conversations.findOneAndUpdate(
          { _id, ended_at: { $exists: false } },
          { $currentDate: { ended_at: true } },
        );
        if (ended) this.#bus.publish(...eventOf(ended, "call_end"));
        return toRecord(await this.#get(caller, "", _id));
      },

      AddEntries: async ({ caller, chat_id, conversation_id: call_id, entries }) => {
        const { workspace, owner } = caller;
        const documents = entries.map((entry) => {
          const { id, turn_at, index } = entry;
          return {
            _id: scopedId(workspace, id),
            workspace,
            owner,
            chat_id,
            call_id,
            turn_at,
            index,
            json: JSON.stringify(entry),
          };
        });
        await Promise.all([
          insertMissing(this.#entries, documents),
          call_id && this.#conversations.updateOne({ _id: call_id }, { $currentDate: { active_at: true } }),
        ]);
        return {};
      },

      ListSteps: async ({ caller, chat_id }) => {
        const entries = await this.#read({ ...visibleTo(caller), chat_id });
        if (entries.length === 0) throw new ToolyardError("not_found", `No steps are kept for the chat "${chat_id}".`);
        return { steps: entries.flatMap(({ step }) => step ?? []) };
      },
    };
  }

  /** A conversation is kept whole for as long as it is used. */
  async removeIdleSince(since: Date): Promise<void> {
    await this.#entries.deleteMany({ call_id: "", turn_at: { $lt: since.getTime() } });
    for await (const { _id } of this.#conversations.find({ active_at: { $lt: since } })) {
      await this.#entries.deleteMany({ call_id: _id });
      await this.#conversations.deleteOne({ _id });
    }
  }

  async #start(
    { workspace, owner, id: key_id }: Caller,
    agentId: string,
    { arguments: given, container }: NewConversation,
  ): Promise<ConversationRecord> {
    const agent = toAgent(await this.#agents.get(workspace, agentId));
    const missing = missingVariables(agent.tool_refs, { ...agent.template_defaults, ...given });
    if (missing.length > 0) {
      throw new ToolyardError("validation_failed", `The agent's tools need these arguments: ${missing.join(", ")}.`, {
        param: "arguments",
      });
    }
    const now = new Date();
    const conversation = {
      _id: randomUUID(),
      workspace,
      owner,
      key_id,
      agent_id: agent.id,
      arguments_json: JSON.stringify(given),
      container,
      created_at: now,
      active_at: now,
    };
    await this.#conversations.insertOne(conversation);
    const [subject, event] = eventOf(conversation, "call_start");
    // If this fails, the conversation's first chat runs the tools instead.
    await this.#bus.jetstream.publish(subject, JSON.stringify(event), withTrace()).catch(() => {});
    return toRecord(conversation);
  }

  async #get(caller: Caller, agent: string, _id: string): Promise<ConversationDocument> {
    const conversation = await this.#conversations.findOne({ ...visibleTo(caller), _id });
    // By its id, the agent need not exist any more.
    const isOfAgent =
      !agent ||
      agent === conversation?.agent_id ||
      (await this.#agents.get(caller.workspace, agent))._id === conversation?.agent_id;
    if (conversation && isOfAgent) return conversation;
    throw new ToolyardError("not_found", `No call${agent && " of this agent"} has the id "${_id}".`);
  }

  async #read(filter: Partial<EntryDocument>): Promise<Entry[]> {
    const entries = await this.#entries.find(filter).toArray();
    return entries.sort((a, b) => a.turn_at - b.turn_at || a.index - b.index).map(({ json }) => JSON.parse(json));
  }
}

function eventOf(
  { _id, workspace, agent_id, key_id }: ConversationDocument,
  event: "call_start" | "call_end",
): [string, ConversationEvent] {
  return [
    subjects.conversationEvent(workspace, _id, event),
    { v: SCHEMA_VERSION, event, call_id: _id, agent_id, key_id },
  ];
}
