import { hash } from "node:crypto";
import { ToolyardError } from "@toolyard/errors";
import { MiB } from "@toolyard/settings";
import { objectKeys, type Store } from "@toolyard/store";
import { LRUCache } from "lru-cache";
import type { Collection, Db } from "mongodb";
import { isDuplicateKey } from "../database/documents.ts";

export interface Environment {
  id: string;
  lock: string[];
}

interface ObjectDocument {
  /** Its key in the store. */
  _id: string;
  /** An object is stored before anything refers to it, so one that was used lately is never removed. */
  used_at: Date;
  removal_began_at?: Date;
  /** For an environment: the pins that it was built from, and the result. */
  pins?: string;
  environment?: Environment;
}

/** One registry removes an object. A second one's removal could come after the same code was stored again. */
const REMOVAL_LEASE_MS = 10 * 60_000;

/** Code bundles and environments, which many tools and versions can share. */
export class StoredObjects {
  readonly #objects: Collection<ObjectDocument>;
  readonly #store: Store;
  readonly #bundles: LRUCache<string, Buffer>;

  constructor(database: Db, store: Store) {
    this.#objects = database.collection("objects");
    this.#store = store;
    this.#bundles = new LRUCache({
      maxSize: 32 * MiB,
      sizeCalculation: (content) => content.length + 1,
      fetchMethod: (key) => store.get(key),
      ignoreFetchAbort: true,
    });
  }

  /** Returns the bundle's hash. */
  async putBundle(workspace: string, content: Buffer): Promise<string> {
    const digest = hash("sha256", content);
    const key = objectKeys.bundle(workspace, digest);
    await this.#claim(key, {});
    await this.#store.put(key, content);
    this.#bundles.set(key, content);
    return digest;
  }

  getBundle(workspace: string, digest: string): Promise<Buffer> {
    return this.#bundles.forceFetch(objectKeys.bundle(workspace, digest));
  }

  addEnvironment(pins: string[], environment: Environment): Promise<void> {
    return this.#claim(objectKeys.environment(environment.id), { pins: pins.join(), environment });
  }

  async findEnvironment(pins: string[]): Promise<Environment | undefined> {
    if (pins.length === 0) return undefined;
    const found = await this.#objects.findOneAndUpdate(
      { pins: pins.join(), removal_began_at: { $exists: false } },
      { $set: { used_at: new Date() } },
      { sort: { _id: 1 } },
    );
    return found?.environment;
  }

  /** Removes the objects that nothing has used since the given time and that nothing refers to. */
  async sweep(unusedSince: Date, isReferredTo: (key: string) => Promise<boolean>): Promise<void> {
    for await (const { _id, used_at } of this.#objects.find({ used_at: { $lt: unusedSince } })) {
      if (await isReferredTo(_id)) continue;
      const isFree = { removal_began_at: { $not: { $gt: new Date(Date.now() - REMOVAL_LEASE_MS) } } };
      const { matchedCount } = await this.#objects.updateOne(
        { _id, used_at, ...isFree },
        { $set: { removal_began_at: new Date() } },
      );
      if (matchedCount === 0) continue;
      await this.#store.remove(_id);
      await this.#objects.deleteOne({ _id, used_at });
    }
  }

  async #claim(key: string, fields: Partial<ObjectDocument>, triesLeft = 3): Promise<void> {
    const available = { _id: key, removal_began_at: { $exists: false } };
    try {
      await this.#objects.updateOne(available, { $set: { ...fields, used_at: new Date() } }, { upsert: true });
    } catch (error) {
      if (!isDuplicateKey(error)) throw error;
      // Another request has just claimed it, or the sweep has.
      if (triesLeft > 0) return this.#claim(key, fields, triesLeft - 1);
      throw new ToolyardError("unavailable", "The same code is being cleared away just now.", { retryAfterSeconds: 1 });
    }
  }
}
