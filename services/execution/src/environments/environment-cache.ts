import { spawn } from "node:child_process";
import { once } from "node:events";
import { renameSync } from "node:fs";
import { chmod, mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createZstdDecompress } from "node:zlib";
import { tryLock } from "@toolyard/locks";
import { type EnvironmentLease, type Environments, ensureCachedFolder } from "@toolyard/sandbox";
import { objectKeys, type Store } from "@toolyard/store";
import type { SandboxSettings } from "../settings.ts";

interface Entry {
  /** Resolves once the environment is on disk. */
  ready: Promise<void>;
  bytes: number;
  leases: number;
}

const UNFINISHED = ".draft";

/** Tools' packages on this executor's disk, fetched from the store, under a size cap. */
export class EnvironmentCache implements Environments, Disposable {
  readonly root: string;
  /** The least recently used come first. */
  readonly #entries = new Map<string, Entry>();
  readonly #lock: Disposable;
  readonly #store: Store;
  readonly #maxBytes: number;

  private constructor(root: string, lock: Disposable, store: Store, maxBytes: number) {
    this.root = root;
    this.#lock = lock;
    this.#store = store;
    this.#maxBytes = maxBytes;
  }

  /** Each executor on a machine takes a folder of its own, so that none removes what another is using. */
  static async open(settings: SandboxSettings, store: Store): Promise<EnvironmentCache> {
    for (let number = 1; ; number++) {
      const root = join(settings.TOOLYARD_CACHE, "environments", String(number));
      const lock = await tryLock(root);
      if (!lock) continue;
      const cache = new EnvironmentCache(root, lock, store, settings.TOOLYARD_ENVIRONMENT_CACHE_BYTES);
      await mkdir(root, { recursive: true });
      await chmod(root, 0o755);
      for (const id of await readdir(root)) {
        if (id.endsWith(UNFINISHED)) await rm(join(root, id), { recursive: true });
        else cache.#entries.set(id, { ready: Promise.resolve(), bytes: await cache.#sizeOf(id), leases: 0 });
      }
      return cache;
    }
  }

  async lease(id: string): Promise<EnvironmentLease> {
    const entry = this.#entries.get(id) ?? this.#fetch(id);
    this.#entries.delete(id);
    this.#entries.set(id, entry);
    entry.leases++;
    await entry.ready;
    const path = join(id, "packages");
    return { folder: join(this.root, path), path, [Symbol.dispose]: () => void entry.leases-- };
  }

  /** Removes the least used environments until the rest fit. `release` asks for an environment's leases back. */
  async trim(release: (id: string) => Promise<void>): Promise<void> {
    for (const [id, entry] of [...this.#entries].slice(0, -1)) {
      if (this.#entries.values().reduce((total, { bytes }) => total + bytes, 0) <= this.#maxBytes) return;
      await release(id);
      if (entry.leases > 0 || this.#entries.get(id) !== entry) continue;
      this.#entries.delete(id);
      // Out of the way at once, since the same environment may be fetched again meanwhile.
      const discarded = join(this.root, `${id}.${Date.now()}${UNFINISHED}`);
      renameSync(join(this.root, id), discarded);
      await rm(discarded, { recursive: true });
    }
  }

  #fetch(id: string): Entry {
    const entry: Entry = { ready: Promise.resolve(), bytes: 0, leases: 0 };
    entry.ready = ensureCachedFolder(join(this.root, id), (draft) => this.#unpack(id, draft)).then(
      async () => {
        entry.bytes = await this.#sizeOf(id);
      },
      (error: unknown) => {
        this.#entries.delete(id);
        throw error;
      },
    );
    return entry;
  }

  async #unpack(id: string, draft: string): Promise<void> {
    const archive = await this.#store.getStream(objectKeys.environment(id));
    const packages = join(draft, "packages");
    await mkdir(packages);
    // Without --ignore-zeros, tar would leave before the padding at the end had been written to it.
    const tar = spawn("tar", ["-x", "--ignore-zeros", "--no-same-owner", "-C", packages], {
      stdio: ["pipe", "ignore", "ignore"],
    });
    let bytes = 0;
    const unpacked = createZstdDecompress().on("data", (chunk: Buffer) => {
      bytes += chunk.length;
    });
    const [[exitCode]] = await Promise.all([once(tar, "close"), pipeline(archive, unpacked, tar.stdin)]);
    if (exitCode !== 0) throw new Error(`tar could not unpack the environment ${id}`);
    await writeFile(join(draft, "bytes"), String(bytes));
  }

  async #sizeOf(id: string): Promise<number> {
    return Number(await readFile(join(this.root, id, "bytes"), "utf8"));
  }

  [Symbol.dispose](): void {
    this.#lock[Symbol.dispose]();
  }
}
