/**
 * A change and its audit entry must be stored together or not at all, and a standalone MongoDB has no transactions.
 * So the write that changes a document also adds the entry to that document's outbox, from where it is moved to the trail.
 */
import { type Bus, subjects } from "@toolyard/jobs";
import type { Collection, Db } from "mongodb";
import { insertMissing } from "../database/documents.ts";
import type { AuditEntry } from "./entries.ts";

export interface OutboxEntry extends AuditEntry {
  /** A deleted document could hold no entry, so this one orders the deletion, and `flush` carries it out. */
  deletes?: true;
}

export interface WithOutbox {
  _id: string;
  workspace: string;
  outbox?: OutboxEntry[];
}

/** The collections whose documents have an outbox, each with the event that makes services drop what they cache of it. */
const CHANGE_EVENTS = {
  tools: "tool",
  agents: "tool",
  secrets: "tool",
  keys: "key",
  files: undefined,
  containers: undefined,
} as const;

type CollectionName = keyof typeof CHANGE_EVENTS;

/** The outbox for a write that replaces the whole document. */
export function outboxWith(document: WithOutbox | undefined, ...entries: OutboxEntry[]): OutboxEntry[] {
  return [...(document?.outbox ?? []), ...entries];
}

export class Outbox {
  readonly #database: Db;
  readonly #trail: Collection<AuditEntry>;
  readonly #bus: Bus;

  constructor(database: Db, bus: Bus) {
    this.#database = database;
    this.#trail = database.collection("audit");
    this.#bus = bus;
  }

  /** Moves a document's entries to the trail and announces its change. It may be repeated, also by two replicas at once. */
  async flush(name: CollectionName, document: WithOutbox): Promise<void> {
    const kind = CHANGE_EVENTS[name];
    try {
      await this.#move(this.#database.collection<WithOutbox>(name), document);
    } finally {
      if (kind) await this.#bus.announce(subjects.changed(kind), { workspace: document.workspace });
    }
  }

  /** Finishes what a crash or an outage has cut short. */
  async flushAll(): Promise<void> {
    const flushing = (Object.keys(CHANGE_EVENTS) as CollectionName[]).map(async (name) => {
      const documents = this.#database
        .collection<WithOutbox>(name)
        .find({ "outbox._id": { $exists: true } }, { projection: { workspace: 1, outbox: 1 } });
      for await (const document of documents) await this.flush(name, document);
    });
    await Promise.all(flushing);
  }

  async #move(collection: Collection<WithOutbox>, { _id, outbox = [] }: WithOutbox): Promise<void> {
    await insertMissing(
      this.#trail,
      outbox.map(({ deletes: _, ...entry }) => entry),
    );
    const moved = outbox.map((entry) => entry._id);
    if (!outbox.some((entry) => entry.deletes)) {
      // If this write is lost, the entries are only moved again, so it need not wait for the disk.
      const writeConcern = { w: 1, journal: false };
      await collection.updateOne({ _id }, { $pull: { outbox: { _id: { $in: moved } } } }, { writeConcern });
      return;
    }
    // Another request may have added an entry meanwhile, which must not go with the document.
    const { deletedCount } = await collection.deleteOne({
      _id,
      outbox: { $not: { $elemMatch: { _id: { $nin: moved } } } },
    });
    const changed = deletedCount === 0 && (await collection.findOne({ _id }));
    if (changed) await this.#move(collection, changed);
  }
}
