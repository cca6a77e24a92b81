import { MAX_CONTAINER_ENTRIES, type ProducedFile } from "@toolyard/jobs";
import type { LeftOut } from "@toolyard/sandbox";
import { formatBytes, KiB } from "@toolyard/settings";
import { objectKeys, type Store } from "@toolyard/store";
import type { ExecutionSettings } from "../settings.ts";
import { StoreWrites } from "./store-writes.ts";

/** The registry flushes a job's files before it records the result, so a caller who waits does not pay for that. */
const UNFLUSHED = { flush: false };

/** All names travel in the result, which must fit a NATS message. */
const MAX_NAMES_BYTES = 512 * KiB;

/** Files that a limit keeps from being returned: the sandbox's limits, and that on a container's entries. */
export type LeftOutFiles = Omit<LeftOut, "limit"> & { limit: LeftOut["limit"] | "entries" };

/** Stores the files of one attempt at a job, several at a time. */
export class ProducedFiles {
  removed: string[] | undefined;
  readonly #store: Store;
  readonly #workspace: string;
  readonly #newId: (index: number) => string;
  readonly #files: ProducedFile[] = [];
  readonly #writes = new StoreWrites();
  readonly #unnamed: string[] = [];
  #namesBytes = 0;
  #removedBytes = 0;
  #added = 0;
  /** With several cases, the files of the earlier ones. */
  #reported = 0;

  constructor(store: Store, workspace: string, newId: (index: number) => string) {
    this.#store = store;
    this.#workspace = workspace;
    this.#newId = newId;
  }

  /** Resolves when the content has been read, which for a small file is before it is stored. */
  async add(path: string, content: AsyncIterable<Buffer>): Promise<void> {
    const file = this.#name(path);
    if (!file) return;
    await this.#writes.add(content, async (source) => {
      file.bytes = await this.#store.putStream(objectKeys.file(this.#workspace, file.id), source, UNFLUSHED);
    });
  }

  noteRemoved(path: string): void {
    this.#removedBytes += Buffer.byteLength(JSON.stringify(path));
    if (this.#removedBytes > MAX_NAMES_BYTES / 4) return;
    this.removed ??= [];
    this.removed.push(path);
  }

  /** Gives the new file's id. */
  async addCopy(path: string, objectKey: string, bytes: number): Promise<string | undefined> {
    const file = this.#name(path, bytes);
    if (file)
      await this.#writes.add([], () =>
        this.#store.copy(objectKey, objectKeys.file(this.#workspace, file.id), UNFLUSHED),
      );
    return file?.id;
  }

  #name(path: string, bytes = 0): ProducedFile | undefined {
    const file = { id: this.#newId(this.#added++), name: path.toWellFormed(), bytes };
    this.#namesBytes += Buffer.byteLength(JSON.stringify(file));
    if (this.#namesBytes > MAX_NAMES_BYTES) return void this.#unnamed.push(file.name.slice(0, 200));
    this.#files.push(file);
    return file;
  }

  finished(): Promise<void> {
    return this.#writes.finished();
  }

  /** The files added since the last call. */
  async stored(): Promise<{ files: ProducedFile[]; leftOut: LeftOutFiles[] }> {
    await this.finished();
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
    await this.finished().catch(() => {});
    const keys = this.#files.splice(this.#reported).map(({ id }) => objectKeys.file(this.#workspace, id));
    await Promise.allSettled(keys.map((key) => this.#store.remove(key)));
  }
}

export function describeLeftOut({ limit, count, first }: LeftOutFiles, settings: ExecutionSettings): string {
  const reasons: Record<LeftOutFiles["limit"], string> = {
    files: `the limit is ${settings.TOOLYARD_MAX_RETURNED_FILES} files`,
    file_bytes: `the limit for a file is ${formatBytes(settings.TOOLYARD_MAX_FILE_BYTES)}`,
    total_bytes: `the limit for all files is ${formatBytes(settings.TOOLYARD_JOB_FOLDER_BYTES)}`,
    entries: `a container keeps at most ${MAX_CONTAINER_ENTRIES} files and folders, so it is not saved either`,
    secret: "it holds a secret",
    path_length: "the paths are too long",
  };
  return `Not returned: ${JSON.stringify(first)}${count > 1 ? ` and ${count - 1} more` : ""}; ${reasons[limit]}.`;
}
