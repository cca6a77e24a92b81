import type { Logger } from "@toolyard/logging";
import type { Db } from "mongodb";

interface Migration {
  number: number;
  name: string;
  /** Must be safe to run twice, also at the same time: replicas start together, and one can die half-way. */
  apply(database: Db): Promise<unknown>;
}

/** Add to the end. A released migration never changes. */
const migrations: Migration[] = [
  {
    number: 1,
    name: "index keys",
    apply: (database) =>
      database
        .collection("keys")
        .createIndexes([{ key: { hash: 1 }, unique: true }, { key: { workspace: 1, created_at: -1 } }]),
  },
  {
    number: 2,
    name: "index files",
    apply: (database) =>
      database
        .collection("files")
        .createIndexes([
          { key: { workspace: 1, created_at: 1, _id: 1 } },
          { key: { expires_at: 1 }, sparse: true },
          { key: { deleted_at: 1 }, sparse: true },
          { key: { workspace: 1, purpose: 1, created_at: 1, _id: 1 } },
        ]),
  },
  {
    number: 3,
    name: "index executions",
    apply: (database) =>
      database.collection("executions").createIndexes([
        { key: { workspace: 1, queued_at: 1, _id: 1 } },
        {
          key: { workspace: 1, label: 1, queued_at: 1, _id: 1 },
          partialFilterExpression: { label: { $exists: true } },
        },
        { key: { workspace: 1, status: 1, queued_at: 1, _id: 1 } },
        { key: { is_dead_letter: 1, queued_at: 1 }, partialFilterExpression: { is_dead_letter: true } },
        { key: { finished_at: 1 } },
      ]),
  },
  {
    number: 4,
    name: "index tools, the vault and the audit trail",
    apply: (database) =>
      Promise.all([
        database.collection("tools").createIndexes([
          {
            key: { workspace: 1, taken_name: 1 },
            unique: true,
            partialFilterExpression: { taken_name: { $exists: true } },
          },
          { key: { workspace: 1, vault_names: 1 } },
          { key: { objects: 1 } },
          { key: { deleted_at: 1 }, sparse: true },
        ]),
        database
          .collection("tool_versions")
          .createIndexes([
            { key: { tool_id: 1, number: 1 } },
            { key: { workspace: 1, vault_names: 1 } },
            { key: { objects: 1 } },
          ]),
        database.collection("objects").createIndex({ pins: 1 }, { sparse: true }),
        database.collection("secrets").createIndex({ workspace: 1, name: 1 }, { unique: true }),
        database
          .collection("audit")
          .createIndexes(
            ["", "targets", "action"].map((by) => ({ key: { workspace: 1, ...(by && { [by]: 1 }), _id: 1 } })),
          ),
      ]),
  },
  {
    number: 5,
    name: "keep prompt drafts for a week",
    apply: (database) =>
      database.collection("prompt_drafts").createIndex({ created_at: 1 }, { expireAfterSeconds: 7 * 86_400 }),
  },
  {
    number: 6,
    name: "index agents, calls and chats",
    apply: (database) =>
      Promise.all([
        database
          .collection("agents")
          .createIndexes([{ key: { workspace: 1, name: 1 }, unique: true }, { key: { "pins.tool_id": 1 } }]),
        database
          .collection("calls")
          .createIndexes([{ key: { agent_id: 1, created_at: -1 } }, { key: { active_at: 1 } }]),
        database
          .collection("chat_entries")
          .createIndexes([{ key: { call_id: 1, turn_at: 1 } }, { key: { chat_id: 1 } }]),
        database.collection("tools").createIndex({ workspace: 1, enable_by_default: 1, taken_name: 1 }),
      ]),
  },
  {
    number: 7,
    name: "index containers",
    apply: (database) =>
      database
        .collection("containers")
        .createIndexes([
          { key: { workspace: 1, _id: 1 } },
          { key: { workspace: 1, expires_at: 1 } },
          { key: { expires_at: 1 } },
        ]),
  },
  {
    number: 8,
    name: "index executions by tool, pool and key",
    apply: (database) =>
      database.collection("executions").createIndexes([
        // Each index slows the history's writes, so plain code in the default pool stays out of the first two.
        {
          key: { workspace: 1, "tools.name": 1, queued_at: 1, _id: 1 },
          partialFilterExpression: { "tools.name": { $exists: true } },
        },
        {
          key: { workspace: 1, pool: 1, queued_at: 1, _id: 1 },
          // A partial index cannot use $ne.
          partialFilterExpression: { $or: [{ pool: { $lt: "default" } }, { pool: { $gt: "default" } }] },
        },
        // A key with only `chat` sees only its own jobs, so its every list asks by key.
        { key: { workspace: 1, key_id: 1, queued_at: 1, _id: 1 } },
      ]),
  },
  {
    number: 9,
    name: "index the audit trail by key",
    apply: (database) => database.collection("audit").createIndex({ workspace: 1, key_id: 1, _id: 1 }),
  },
  {
    number: 10,
    name: "index audit entries that have not reached the trail",
    apply: (database) =>
      Promise.all(
        ["tools", "agents", "secrets", "keys", "files", "containers"].map((name) =>
          database.collection(name).createIndex({ "outbox._id": 1 }, { sparse: true }),
        ),
      ),
  },
  {
    number: 11,
    name: "note which key made each file and container",
    async apply(database) {
      const noteKeys = (from: string, stages: object[], _id: unknown, into: string): Promise<unknown> =>
        database
          .collection(from)
          .aggregate([...stages, { $project: { _id, key_id: 1 } }, { $merge: { into, whenNotMatched: "discard" } }])
          .toArray();
      const fileId = (id: unknown): object => ({ $concat: ["$workspace", "/", id] });
      const target = { $first: "$targets" };
      await Promise.all([
        noteKeys("audit", [{ $match: { action: "file.uploaded" } }], fileId(target), "files"),
        noteKeys("audit", [{ $match: { action: "container.created" } }], target, "containers"),
        noteKeys("executions", [{ $unwind: "$files" }], fileId("$files.id"), "files"),
        database.collection("files").createIndex({ workspace: 1, key_id: 1, created_at: 1, _id: 1 }),
        database.collection("keys").createIndex({ workspace: 1, owner: 1 }),
      ]);
    },
  },
];

export async function migrate(database: Db, log: Logger): Promise<void> {
  const ledger = database.collection<{ _id: number; name: string; applied_at: Date }>("migrations");
  const applied = new Set(await ledger.distinct("_id"));
  for (const { number, name, apply } of migrations) {
    if (applied.has(number)) continue;
    await apply(database);
    await ledger.updateOne({ _id: number }, { $setOnInsert: { name, applied_at: new Date() } }, { upsert: true });
    log.debug({ number, name }, "applied a migration");
  }
}
