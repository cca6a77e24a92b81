import type { Agent, AgentFields } from "@toolyard/agents";
import { ToolyardError } from "@toolyard/errors";
import { parseExact } from "@toolyard/exact-json";
import type { Collection, Db } from "mongodb";
import type { WithOutbox } from "../audit/outbox.ts";
import { isDuplicateKey } from "../database/documents.ts";

export interface AgentDocument extends WithOutbox {
  name: string;
  owner: string;
  revision: number;
  /** As text, since overrides are free-form JSON. */
  fields_json: string;
  pins: { tool_id: string; version: number }[];
  created_at: Date;
  updated_at: Date;
}

export function toAgent({ _id, fields_json, owner, revision, created_at, updated_at }: AgentDocument): Agent {
  const fields = parseExact(fields_json) as AgentFields;
  return {
    id: _id,
    ...fields,
    owner,
    revision,
    created_at: created_at.toISOString(),
    updated_at: updated_at.toISOString(),
  };
}

export class AgentStore {
  readonly #agents: Collection<AgentDocument>;

  constructor(database: Db) {
    this.#agents = database.collection("agents");
  }

  async get(workspace: string, idOrName: string): Promise<AgentDocument> {
    const agent =
      (await this.#agents.findOne({ _id: idOrName, workspace })) ??
      (await this.#agents.findOne({ workspace, name: idOrName }));
    if (!agent) throw new ToolyardError("not_found", `No agent has the id or name "${idOrName}".`);
    return agent;
  }

  list(workspace: string, limit: number, skip: number): Promise<AgentDocument[]> {
    return this.#agents.find({ workspace }, { sort: { name: 1 }, limit, skip }).toArray();
  }

  /** Either may be absent, to add or to remove. False if another write came first. */
  async swap(before: AgentDocument | undefined, after: AgentDocument | undefined): Promise<boolean> {
    const unchanged = { _id: before?._id, revision: before?.revision };
    try {
      if (!after) return (await this.#agents.deleteOne(unchanged)).deletedCount === 1;
      if (!before) return (await this.#agents.insertOne(after)).acknowledged;
      return (await this.#agents.replaceOne(unchanged, after)).matchedCount === 1;
    } catch (error) {
      if (!isDuplicateKey(error)) throw error;
      throw new ToolyardError("agent_name_conflict", `An agent named "${after?.name}" exists already.`, {
        param: "name",
      });
    }
  }

  /** Call it inside the tool's own change: saving an agent writes to the tool too, so one of the two sees the other. */
  async refuseIfAttached(tool_id: string, version?: number): Promise<void> {
    const names = await this.#agents.distinct("name", { pins: { $elemMatch: { tool_id, version } } });
    if (names.length === 0) return;
    const what = version ? `Version ${version}` : "The tool";
    throw new ToolyardError("conflict", `${what} is attached to these agents: ${names.join(", ")}. Detach it first.`);
  }
}
