import type { ProducedFile } from "@toolyard/jobs";
import { formatBytes, KiB } from "@toolyard/settings";
import { objectKeys, type Store } from "@toolyard/store";
import type { FileLimit, LeftOutFiles } from "../sandbox/messages.ts";
import type { FileLimits } from "../sandbox/sandbox.ts";

const PARALLEL_UPLOADS = 8;
/** All names travel in the result, which must fit a NATS message. */
const MAX_NAMES_BYTES = 512 * KiB;

/** Stores the files of one attempt at a job, several at a time. */
export class ProducedFiles {
  readonly #store: Store;
  readonly #workspace: string;
  readonly #newId: (index: number) => string;
  readonly #files: ProducedFile[] = [];
  readonly #uploads = new Set<Promise<void>>();
  readonly #unnamed: string[] = [];
  #namesBytes = 0;
  #added = 0;
  /** With several cases, the files of the earlier ones. */
  #reported = 0;
  #failure: { error: unknown } | undefined;

  constructor(store: Store, workspace: string, newId: (index: number) => string) {
    this.#store = store;
    this.#workspace = workspace;
    this.#newId = newId;
  }

  /** Resolves when the content has been read, which for a small file is before it is stored. */
  async add(path: string, content: AsyncIterable<Buffer>): Promise<void> {
    const file = { id: this.#newId(this.#added++), name: path.toWellFormed(), bytes: 0 };
    this.#namesBytes += Buffer.byteLength(JSON.stringify(file));
    if (this.#namesBytes > MAX_NAMES_BYTES) {
      this.#unnamed.push(file.name.slice(0, 200));
      for await (const _ of content);
      return;
    }
    this.#files.push(file);
    const read = Promise.withResolvers<void>();
    async function* source(): AsyncGenerator<Buffer> {
      yield* content;
      read.resolve();
    }
    const upload: Promise<void> = this.#store
      .putStream(objectKeys.file(this.#workspace, file.id), source())
      .then(
        (bytes) => {
          file.bytes = bytes;
        },
        (error: unknown) => {
          this.#failure ??= { error };
        },
      )
      .finally(() => this.#uploads.delete(upload));
    this.#uploads.add(upload);
    await Promise.race([read.promise, upload]);
    if (this.#uploads.size >= PARALLEL_UPLOADS) await Promise.race(this.#uploads);
    if (this.#failure) throw this.#failure.error;
  }

  /** The files added since the last call. */
  async stored(): Promise<{ files: ProducedFile[]; leftOut: LeftOutFiles }> {
    await Promise.all(this.#uploads);
    if (this.#failure) throw this.#failure.error;
    const unnamed = this.#unnamed.splice(0);
    const files = this.#files.slice(this.#reported);
    this.#reported = this.#files.length;
    return { files, leftOut: unnamed[0] ? [{ limit: "path_length", count: unnamed.length, first: unnamed[0] }] : [] };
  }

  /** For an attempt whose result will not count. */
  discard(): Promise<void> {
    this.#reported = 0;
    return this.discardUnreported();
  }

  async discardUnreported(): Promise<void> {
    await Promise.all(this.#uploads);
    const keys = this.#files.splice(this.#reported).map(({ id }) => objectKeys.file(this.#workspace, id));
    await Promise.allSettled(keys.map((key) => this.#store.remove(key)));
  }
}

export function describeLeftOut({ limit, count, first }: LeftOutFiles[number], limits: FileLimits): string {
  const reasons: Record<FileLimit, string> = {
    files: `the limit is ${limits.files} files`,
    file_bytes: `the limit for a file is ${formatBytes(limits.file_bytes)}`,
    total_bytes: `the limit for all files is ${formatBytes(limits.total_bytes)}`,
    secret: "it holds a secret",
    path_length: "the paths are too long",
  };
  return `Not returned: ${JSON.stringify(first)}${count > 1 ? ` and ${count - 1} more` : ""}; ${reasons[limit]}.`;
}
