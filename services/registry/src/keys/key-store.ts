import { ToolyardError } from "@toolyard/errors";
import { randomHex } from "@toolyard/jobs";
import { DEFAULT_WORKSPACE, type KeyReach, seesOthersJobs } from "@toolyard/rpc";
import type { Collection, Db, Filter } from "mongodb";
import { type Actor, inBothTrails, newEntry } from "../audit/entries.ts";
import type { WithOutbox } from "../audit/outbox.ts";
import type { ConfiguredKey } from "./configured-keys.ts";

export interface KeyDocument extends WithOutbox {
  hash: string;
  name: string;
  owner: string;
  scopes: string[];
  created_at: Date;
  expires_at?: Date | undefined;
  last_used_at?: Date;
  /** A revoked key's document stays, since the history names it. */
  revoked_at?: Date;
  revoked_by?: Actor;
  setting?: string;
  /** When a registry first started without this key in its settings. */
  removed_at?: Date;
}

/** A key that was good once and no longer is. */
export interface EndedKey extends Actor {
  at: Date;
  by: Actor;
  reason: "key_revoked" | "key_expired" | "key_removed";
}

/** Selects the files or containers that a key may see. */
export interface Visible {
  workspace: string;
  key_id?: { $in: string[] };
}

export const newKeyId = (): string => `key-${randomHex()}`;

/** A change gives the new document, whose outbox the caller flushes. */
export class KeyStore {
  readonly #keys: Collection<KeyDocument>;
  readonly #configuredHashes: string[];
  readonly #current: Filter<KeyDocument>;

  private constructor(database: Db, configured: ConfiguredKey[]) {
    this.#keys = database.collection("keys");
    this.#configuredHashes = configured.map(({ hash }) => hash);
    this.#current = {
      revoked_at: { $exists: false },
      $or: [{ setting: { $exists: false } }, { hash: { $in: this.#configuredHashes } }],
    };
  }

  static async open(database: Db, configured: ConfiguredKey[]): Promise<KeyStore> {
    const store = new KeyStore(database, configured);
    await Promise.all(configured.map((key) => store.#register(key)));
    await store.#markRemoved();
    return store;
  }

  /** Gateways ask about a key in use a few times a minute, which is often enough to note its last use. */
  use(hash: string): Promise<KeyDocument | null> {
    return this.#keys.findOneAndUpdate({ ...this.#current, hash }, { $max: { last_used_at: new Date() } });
  }

  /** The key that sent a job, if it is still good. */
  async getSender(workspace: string, _id: string): Promise<KeyDocument> {
    const key = await this.#keys.findOne({
      ...this.#current,
      _id,
      workspace,
      expires_at: { $not: { $lte: new Date() } },
    });
    if (!key) throw new ToolyardError("invalid_api_key", "The job's key is unknown, revoked or expired.");
    return key;
  }

  find(reach: KeyReach | null, _id: string): Promise<KeyDocument | null> {
    return this.#keys.findOne({ ...this.#within(reach), _id });
  }

  list(reach: KeyReach | null): Promise<KeyDocument[]> {
    return this.#keys.find(this.#within(reach)).sort({ created_at: -1 }).toArray();
  }

  async add(by: Actor, key: KeyDocument): Promise<KeyDocument> {
    const { _id, workspace, name, owner, scopes } = key;
    const entry = newEntry({ id: by.id, workspace }, "key.created", [_id, name], { owner, scopes });
    const added = { ...key, outbox: inBothTrails(entry, by.workspace) };
    await this.#keys.insertOne(added);
    return added;
  }

  /** Null if another request came first. */
  revoke({ id, workspace }: Actor, key: KeyDocument): Promise<KeyDocument | null> {
    const entry = newEntry({ id, workspace: key.workspace }, "key.revoked", [key._id, key.name]);
    return this.#keys.findOneAndUpdate(
      { _id: key._id, revoked_at: { $exists: false } },
      {
        $set: { revoked_at: entry.at, revoked_by: { id, workspace } },
        $push: { outbox: { $each: inBothTrails(entry, workspace) } },
      },
      { returnDocument: "after" },
    );
  }

  /** Those among the given keys that have ended. */
  async findEnded(ids: string[]): Promise<EndedKey[]> {
    const keys = ids.length > 0 ? await this.#keys.find({ _id: { $in: ids } }).toArray() : [];
    return keys.flatMap(({ _id: id, workspace, hash, revoked_at, revoked_by, expires_at, removed_at }): EndedKey[] => {
      const key = { id, workspace, by: revoked_by ?? { id, workspace } };
      if (revoked_at) return [{ ...key, at: revoked_at, reason: "key_revoked" }];
      if (expires_at && expires_at <= new Date()) return [{ ...key, at: expires_at, reason: "key_expired" }];
      // Being absent from this replica's settings is not enough: in a rollout, the key may have just been added.
      const isRemoved = removed_at && !this.#configuredHashes.includes(hash);
      return isRemoved ? [{ ...key, at: removed_at, reason: "key_removed" }] : [];
    });
  }

  /**
   * A key that sees only its own jobs sees only what its owner's keys have made. The owner counts, as it does for
   * conversations, so that a key's successor finds the files of a conversation that it continues.
   */
  async visibleTo({ workspace, key_id }: { workspace: string; key_id: string }): Promise<Visible> {
    const key = await this.#keys.findOne({ _id: key_id, workspace });
    if (key && seesOthersJobs(key)) return { workspace };
    return { workspace, key_id: { $in: key ? await this.#keys.distinct("_id", { workspace, owner: key.owner }) : [] } };
  }

  #within(reach: KeyReach | null): Filter<KeyDocument> {
    return reach?.every_workspace ? this.#current : { ...this.#current, workspace: reach?.workspace ?? "" };
  }

  /** Gives a key from the settings a document, so that it keeps its id and last use from one start to the next. */
  async #register({ hash, ...described }: ConfiguredKey): Promise<void> {
    const known = await this.#keys.findOne({ hash });
    const id = known?._id ?? newKeyId();
    const { name, scopes, setting } = described;
    const entry = newEntry({ id, workspace: DEFAULT_WORKSPACE }, "key.configured", [id, name], { scopes, setting });
    const isBack = known && (known.removed_at || known.setting !== setting);
    await this.#keys.updateOne(
      { hash },
      {
        $set: { ...described, workspace: DEFAULT_WORKSPACE },
        $unset: { revoked_at: true, revoked_by: true, expires_at: true, removed_at: true },
        $setOnInsert: { _id: id, owner: id, created_at: new Date(), ...(!known && { outbox: [entry] }) },
        ...(isBack && { $push: { outbox: entry } }),
      },
      { upsert: true },
    );
  }

  async #markRemoved(): Promise<void> {
    const unmarked = { removed_at: { $exists: false } };
    const removed = this.#keys.find({
      ...unmarked,
      setting: { $exists: true },
      hash: { $nin: this.#configuredHashes },
    });
    for await (const { _id: id, workspace, name, setting } of removed) {
      const entry = newEntry({ id, workspace }, "key.removed", [id, name], { setting });
      await this.#keys.updateOne(
        { ...unmarked, _id: id },
        { $set: { removed_at: entry.at }, $push: { outbox: entry } },
      );
    }
  }
}
