import { ToolyardError } from "@toolyard/errors";
import { hashKey, type KeyRecord } from "@toolyard/rpc";
import { LRUCache } from "lru-cache";

type LookUp = (keyHash: string) => Promise<KeyRecord>;

interface Entry {
  /** A promise, so that requests which arrive during the look-up share it. */
  key: Promise<KeyRecord>;
  askedAt: number;
  isRenewing: boolean;
}

/** The event that announces a revocation can be missed, so no answer is trusted for longer than this. */
const LIFETIME_MS = 30_000;
/** A key in use is renewed in the background before then, and its requests never wait for the registry. */
const RENEW_AFTER_MS = 20_000;
const MAX_KEYS = 10_000;

export class KeyCache {
  readonly #entries = new LRUCache<string, Entry>({ max: MAX_KEYS });
  readonly #lookUp: LookUp;

  constructor(lookUp: LookUp) {
    this.#lookUp = lookUp;
  }

  async authenticate(secret: string): Promise<KeyRecord> {
    const key = await this.#entryFor(hashKey(secret)).key;
    if (key.expires_at !== undefined && key.expires_at * 1000 <= Date.now()) {
      const when = new Date(key.expires_at * 1000).toISOString();
      throw new ToolyardError("invalid_api_key", `Invalid API key: it expired at ${when}.`);
    }
    return key;
  }

  /** Also forgets the look-ups under way, whose answers may be from before the change. */
  clear(): void {
    this.#entries.clear();
  }

  #entryFor(hash: string): Entry {
    const known = this.#entries.get(hash);
    const age = known ? performance.now() - known.askedAt : Number.POSITIVE_INFINITY;
    if (!known || age >= LIFETIME_MS) return this.#load(hash);
    if (age >= RENEW_AFTER_MS && !known.isRenewing) this.#renew(hash, known);
    return known;
  }

  #load(hash: string): Entry {
    const entry = this.#ask(hash);
    this.#entries.set(hash, entry);
    entry.key.catch(() => this.#entries.peek(hash) === entry && this.#entries.delete(hash));
    return entry;
  }

  #renew(hash: string, old: Entry): void {
    old.isRenewing = true;
    const entry = this.#ask(hash);
    entry.key.then(
      () => this.#entries.peek(hash) === old && this.#entries.set(hash, entry),
      // The old entry runs out, and the request after that meets the error itself.
      () => {},
    );
  }

  #ask(hash: string): Entry {
    return { key: this.#lookUp(hash), askedAt: performance.now(), isRenewing: false };
  }
}
