import { ToolyardError } from "@toolyard/errors";
import type { SecretReference } from "@toolyard/rpc";
import type { Collection, Db, Filter, Sort } from "mongodb";
import { insertMissing, isDuplicateKey } from "../database/documents.ts";
import { referencesOf, type ToolDocument, type VersionDocument } from "./documents.ts";

export interface ToolPage {
  limit: number;
  offset: number;
  names: string[];
  search: string;
  deleted: boolean;
  tool_type?: ToolDocument["tool_type"] | undefined;
  published?: boolean | undefined;
  enable_by_default?: boolean | undefined;
}

/** Gives the fields to change, or nothing. It is asked again if another write came first. */
export type Change = (tool: ToolDocument) => Promise<Partial<ToolDocument> | undefined>;

const MAX_TRIES = 50;

/** Tools and their versions. No write needs a transaction, so a single MongoDB server will do. */
export class ToolStore {
  readonly #tools: Collection<ToolDocument>;
  readonly #versions: Collection<VersionDocument>;

  constructor(database: Db) {
    this.#tools = database.collection("tools");
    this.#versions = database.collection("tool_versions");
  }

  async find(workspace: string, idOrName: string, { deleted = false } = {}): Promise<ToolDocument | null> {
    const byId = await this.#tools.findOne({ _id: idOrName, workspace, deleted_at: { $exists: deleted } });
    return byId ?? (deleted ? null : this.#tools.findOne({ workspace, taken_name: idOrName }));
  }

  async get(workspace: string, idOrName: string, { deleted = false } = {}): Promise<ToolDocument> {
    const tool = await this.find(workspace, idOrName, { deleted });
    if (tool) return tool;
    throw new ToolyardError("not_found", `No ${deleted ? "deleted " : ""}tool has the id or name "${idOrName}".`);
  }

  list(workspace: string, page: ToolPage): Promise<ToolDocument[]> {
    const { limit, offset, names, search, deleted, tool_type, published, enable_by_default } = page;
    const part = {
      $regex: search.replace(/[^\p{L}\p{N}]/gu, (c) => `\\x{${c.codePointAt(0)?.toString(16)}}`),
      $options: "i",
    };
    const filter: Filter<ToolDocument> = {
      workspace,
      ...(deleted ? { deleted_at: { $exists: true } } : { taken_name: { $exists: true, $gt: "" } }),
      ...(names.length > 0 && { [deleted ? "name" : "taken_name"]: { $in: names } }),
      ...(search && { $or: [{ name: part }, { "draft.description": part }] }),
      ...(tool_type && { tool_type }),
      ...(published !== undefined && { live_version: { $exists: published } }),
      ...(enable_by_default !== undefined && { enable_by_default }),
    };
    const sort: Sort = deleted ? { deleted_at: -1 } : { taken_name: 1 };
    return this.#tools.find(filter, { sort, skip: offset, limit }).toArray();
  }

  /** Published tools, by name. */
  live(workspace: string, onlyDefault: boolean, after: string, limit: number): Promise<ToolDocument[]> {
    const filter: Filter<ToolDocument> = {
      workspace,
      taken_name: { $exists: true, $gt: after },
      live_version: { $exists: true },
      ...(onlyDefault && { enable_by_default: true, tool_type: "general_code" }),
    };
    return this.#tools.find(filter, { sort: { taken_name: 1 }, limit }).toArray();
  }

  named(workspace: string, names: string[]): Promise<ToolDocument[]> {
    return this.#tools.find({ workspace, taken_name: { $exists: true, $in: names } }).toArray();
  }

  names(workspace: string): Promise<string[]> {
    return this.#tools.distinct("taken_name", { workspace, taken_name: { $exists: true } }) as Promise<string[]>;
  }

  async insert(tool: Omit<ToolDocument, "objects" | "vault_names">): Promise<ToolDocument> {
    const complete = withReferences(tool);
    await this.#tools.insertOne(complete).catch(explainTakenName(tool.name));
    return complete;
  }

  /** Reads, changes and writes a tool as one step: the write holds only if no other came between. */
  async change(workspace: string, idOrName: string, change: Change, options = {}): Promise<ToolDocument> {
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      const tool = await this.get(workspace, idOrName, options);
      const fields = await change(tool);
      if (!fields) return tool;
      if (fields.newest && tool.newest) await insertMissing(this.#versions, [tool.newest]);
      const next = withReferences({ ...tool, ...fields, writes: tool.writes + 1 });
      const written = await this.#tools
        .replaceOne({ _id: tool._id, writes: tool.writes }, next)
        .catch(explainTakenName(next.name));
      if (written.matchedCount === 1) return next;
    }
    throw new ToolyardError("conflict", "The tool is being changed by many requests at once. Try again.");
  }

  async version(tool: ToolDocument, number: number): Promise<VersionDocument> {
    const version =
      number === tool.newest?.number ? tool.newest : await this.#versions.findOne({ tool_id: tool._id, number });
    if (version && !tool.deleted_versions?.includes(number)) return version;
    throw new ToolyardError("not_found", `The tool "${tool.name}" has no version ${number}.`);
  }

  /** Newest first. */
  async versions(tool: ToolDocument): Promise<VersionDocument[]> {
    const number = { $lt: tool.published_count, $nin: tool.deleted_versions ?? [] };
    const older = await this.#versions.find({ tool_id: tool._id, number }).sort({ number: -1 }).toArray();
    return tool.newest ? [tool.newest, ...older] : older;
  }

  /** Call once the tool lists the version as deleted. */
  async dropVersion(tool: ToolDocument, number: number): Promise<void> {
    await this.#versions.deleteOne({ tool_id: tool._id, number });
  }

  /** Deleted tools do not count: one that is restored without its secret says so when it is called. */
  async usesOfSecret(workspace: string, name: string): Promise<SecretReference[]> {
    const inOlder = await this.#versions.distinct("tool_id", { workspace, vault_names: name });
    const mentions = [{ workspace, vault_names: name }, { _id: { $in: inOlder } }];
    const uses: SecretReference[] = [];
    for await (const tool of this.#tools.find({ $or: mentions, deleted_at: { $exists: false } })) {
      const draft = { number: 0, ...referencesOf(workspace, tool.draft) };
      for (const { number, vault_names } of [draft, ...(await this.versions(tool))]) {
        if (vault_names.includes(name)) uses.push({ tool_id: tool._id, tool_name: tool.name, version: number });
      }
    }
    return uses;
  }

  /** Tools come first, since a version moves from its tool to the collection of versions. */
  async refersTo(objectKey: string): Promise<boolean> {
    const filter = { objects: objectKey };
    return (
      (await this.#tools.countDocuments(filter, { limit: 1 })) +
        (await this.#versions.countDocuments(filter, { limit: 1 })) >
      0
    );
  }

  async purge(deletedBefore: Date): Promise<void> {
    for (const _id of await this.#tools.distinct("_id", { deleted_at: { $lt: deletedBefore } })) {
      await this.#versions.deleteMany({ tool_id: _id });
      await this.#tools.deleteOne({ _id });
    }
  }
}

function withReferences(tool: Omit<ToolDocument, "objects" | "vault_names">): ToolDocument {
  const draft = referencesOf(tool.workspace, tool.draft, tool.build);
  return {
    ...tool,
    objects: [...draft.objects, ...(tool.newest?.objects ?? [])],
    vault_names: [...draft.vault_names, ...(tool.newest?.vault_names ?? [])],
  };
}

function explainTakenName(name: string): (error: unknown) => never {
  return (error) => {
    if (!isDuplicateKey(error)) throw error;
    throw new ToolyardError("conflict", `A tool named "${name}" exists already.`, { param: "name" });
  };
}
