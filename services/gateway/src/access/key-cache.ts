import { ToolyardError } from "@toolyard/errors";
import { type Caller, hashKey, type KeyRecord } from "@toolyard/rpc";
import { LRUCache } from "lru-cache";

type LookUp = (keyHash: string) => Promise<KeyRecord>;
type OnEnd = (reason: ToolyardError) => void;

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
/** How often the keys of open requests are checked again. The cache answers most of these checks. */
const RECHECK_MS = 1000;

export class KeyCache {
  readonly #entries = new LRUCache<string, Entry>({ max: MAX_KEYS });
  readonly #lookUp: LookUp;
  readonly #hashes = new WeakMap<Caller, string>();
  /** By the key's id. */
  readonly #watched = new Map<string, { hash: string; listeners: Set<OnEnd> }>();
  #recheckTimer: NodeJS.Timeout | undefined;

  constructor(lookUp: LookUp) {
    this.#lookUp = lookUp;
  }

  authenticate(secret: string): Promise<KeyRecord> {
    return this.#check(hashKey(secret));
  }

  async #check(hash: string): Promise<KeyRecord> {
    const key = await this.#entryFor(hash).key;
    this.#hashes.set(key, hash);
    if (key.expires_at !== undefined && key.expires_at * 1000 <= Date.now()) {
      const when = new Date(key.expires_at * 1000).toISOString();
      throw new ToolyardError("invalid_api_key", `Invalid API key: it expired at ${when}.`);
    }
    return key;
  }

  /** Also forgets the look-ups under way, whose answers may be from before the change. */
  clear(endedKeyId = ""): void {
    this.#entries.clear();
    for (const onEnd of this.#watched.get(endedKeyId)?.listeners ?? [])
      onEnd(new ToolyardError("invalid_api_key", "Invalid API key: it has been revoked or has expired."));
    this.#recheck();
  }

  /** For a key that `authenticate` gave. Calls `onEnd` if the key stops being good before the result is disposed. */
  watch(key: Caller, onEnd: OnEnd): Disposable {
    const watched = this.#watched.get(key.id) ?? { hash: this.#hashes.get(key) as string, listeners: new Set() };
    watched.listeners.add(onEnd);
    this.#watched.set(key.id, watched);
    this.#recheckTimer ??= setInterval(() => this.#recheck(), RECHECK_MS).unref();
    return {
      [Symbol.dispose]: () => {
        if (watched.listeners.delete(onEnd) && watched.listeners.size === 0) this.#watched.delete(key.id);
      },
    };
  }

  #recheck(): void {
    if (this.#watched.size === 0) {
      clearInterval(this.#recheckTimer);
      this.#recheckTimer = undefined;
    }
    for (const { hash, listeners } of this.#watched.values()) {
      this.#check(hash).catch((error: unknown) => {
        // A registry that does not answer has said nothing against the key.
        if (!(error instanceof ToolyardError && error.code === "invalid_api_key")) return;
        for (const onEnd of listeners) onEnd(error);
      });
    }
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
