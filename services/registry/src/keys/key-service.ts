import { randomBytes } from "node:crypto";
import { ToolyardError } from "@toolyard/errors";
import { type Bus, randomHex, subjects } from "@toolyard/jobs";
import { DEFAULT_WORKSPACE, hashKey, type KeyReach, type KeyRecord, type RegistryHandlers } from "@toolyard/rpc";
import type { Collection, Db, Filter } from "mongodb";
import { inBothTrails, newEntry } from "../audit/entries.ts";
import type { Outbox, WithOutbox } from "../audit/outbox.ts";
import { toSeconds } from "../database/documents.ts";
import { callerOf } from "../registry.ts";
import type { ConfiguredKey } from "./configured-keys.ts";

interface KeyDocument extends WithOutbox {
  hash: string;
  name: string;
  owner: string;
  scopes: string[];
  created_at: Date;
  expires_at?: Date | undefined;
  last_used_at?: Date;
  /** A revoked key's document stays, since the history names it. */
  revoked_at?: Date;
  setting?: string;
}

export interface Keys {
  service: RegistryHandlers["keys"];
  /** The key that sent a job, if it is still good. */
  find(workspace: string, id: string): Promise<KeyRecord>;
}

export async function openKeys(database: Db, bus: Bus, outbox: Outbox, configured: ConfiguredKey[]): Promise<Keys> {
  const keys = database.collection<KeyDocument>("keys");
  await Promise.all(configured.map((key) => register(keys, key)));
  // Gateways may remember a key that has just left the settings.
  bus.publish(subjects.changed("key"));

  const current: Filter<KeyDocument> = {
    revoked_at: { $exists: false },
    $or: [{ setting: { $exists: false } }, { hash: { $in: configured.map(({ hash }) => hash) } }],
  };
  const within = (reach: KeyReach | null): Filter<KeyDocument> =>
    reach?.every_workspace ? current : { ...current, workspace: reach?.workspace ?? "" };

  async function find(workspace: string, id: string): Promise<KeyRecord> {
    const key = await keys.findOne({ ...current, _id: id, workspace, expires_at: { $not: { $lte: new Date() } } });
    if (!key) throw new ToolyardError("invalid_api_key", "The job's key is unknown, revoked or expired.");
    return toRecord(key);
  }

  const service: RegistryHandlers["keys"] = {
    // Gateways ask about a key in use a few times a minute, which is often enough to note its last use.
    async Authenticate({ key_hash }) {
      const key = await keys.findOneAndUpdate({ ...current, hash: key_hash }, { $max: { last_used_at: new Date() } });
      if (!key) throw new ToolyardError("invalid_api_key", "Invalid API key: it is unknown or has been revoked.");
      return toRecord(key);
    },

    async CreateKey({ name, workspace, owner, scopes, expires_at, ...it }) {
      const caller = callerOf(it);
      const id = newKeyId();
      const secret = `ty-${randomBytes(32).toString("hex")}`;
      const key: KeyDocument = {
        _id: id,
        hash: hashKey(secret),
        name,
        workspace,
        owner: owner || id,
        scopes,
        created_at: new Date(),
        expires_at: expires_at === undefined ? undefined : new Date(expires_at * 1000),
      };
      const entry = newEntry({ id: caller.id, workspace }, "key.created", [id, name], { owner: key.owner, scopes });
      key.outbox = inBothTrails(entry, caller.workspace);
      await keys.insertOne(key);
      await outbox.flush("keys", key);
      return { key: toRecord(key), secret };
    },

    async ListKeys({ reach }) {
      return { keys: await keys.find(within(reach)).sort({ created_at: -1 }).map(toRecord).toArray() };
    },

    async RevokeKey({ reach, id, ...it }) {
      const caller = callerOf(it);
      const key = await keys.findOne({ ...within(reach), _id: id });
      if (!key) throw new ToolyardError("not_found", `No key has the id "${id}".`, { param: "id" });
      if (key.setting) {
        throw new ToolyardError("conflict", `This key is set in ${key.setting}. Remove it there and restart Toolyard.`);
      }
      const entry = newEntry({ id: caller.id, workspace: key.workspace }, "key.revoked", [id, key.name]);
      const revoked = await keys.findOneAndUpdate(
        { _id: id, revoked_at: { $exists: false } },
        { $set: { revoked_at: entry.at }, $push: { outbox: { $each: inBothTrails(entry, caller.workspace) } } },
        { returnDocument: "after" },
      );
      if (revoked) await outbox.flush("keys", revoked);
      return toRecord(key);
    },
  };
  return { service, find };
}

/** Gives a key from the settings a document, so that it keeps its id and last use from one start to the next. */
async function register(keys: Collection<KeyDocument>, { hash, ...described }: ConfiguredKey): Promise<void> {
  const id = newKeyId();
  await keys.updateOne(
    { hash },
    {
      $set: { ...described, workspace: DEFAULT_WORKSPACE },
      $unset: { revoked_at: true, expires_at: true },
      $setOnInsert: { _id: id, owner: id, created_at: new Date() },
    },
    { upsert: true },
  );
}

function newKeyId(): string {
  return `key-${randomHex()}`;
}

function toRecord(key: KeyDocument): KeyRecord {
  return {
    id: key._id,
    name: key.name,
    workspace: key.workspace,
    owner: key.owner,
    scopes: key.scopes,
    created_at: toSeconds(key.created_at),
    expires_at: key.expires_at && toSeconds(key.expires_at),
    last_used_at: key.last_used_at && toSeconds(key.last_used_at),
    setting: key.setting,
  };
}
