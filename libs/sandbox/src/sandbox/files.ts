import { buffer } from "node:stream/consumers";
import { FOLDER_ENTRIES } from "../policy.ts";
import type { Link } from "../protocol/link.ts";
import type { Answer } from "../protocol/messages.ts";
import { Collection, type Entry, type Selection } from "./collection.ts";
import type { Process } from "./process.ts";
import { Upload, type WriteOptions } from "./upload.ts";

export type Change = Pick<Extract<Answer, { type: "changed" }>, "path" | "change">;

export class FileError extends Error {
  constructor(path: string, reason: string) {
    super(`${path}: ${reason}`);
  }
}

/** A sandbox's files. The guest opens them, since the host must never follow a path that a process can write. */
export class Files {
  readonly #link: Link;

  constructor(link: Link) {
    this.#link = link;
  }

  upload(): Upload {
    return new Upload(this.#link);
  }

  /** With `after`, the order is sent ahead and waits for that process's end, which saves a round trip. */
  collect({ what, ...limits }: Selection, after?: Process): Collection {
    const selection = {
      ...(typeof what === "string" ? { what } : { what: "file" as const, path: what.file }),
      names_removals: limits.namesRemovals ?? false,
      max_files: limits.maxFiles,
      max_file_bytes: limits.maxFileBytes,
      max_total_bytes: limits.maxTotalBytes,
      secrets: limits.secrets ?? [],
    };
    return new Collection(this.#link, limits, (id) => ({ type: "collect", id, selection, after: after?.id ?? null }));
  }

  async write(path: string, content: Buffer | AsyncIterable<Buffer>, options?: WriteOptions): Promise<void> {
    using upload = this.upload();
    await upload.addStream(path, Buffer.isBuffer(content) ? [content] : content, options);
    const failure = await upload.finish();
    if (failure) throw new FileError(path, failure.reason);
  }

  async read(path: string, maxBytes: number): Promise<Buffer> {
    let bytes: Buffer | undefined;
    const selection = { what: { file: path }, maxFiles: 1, maxFileBytes: maxBytes, maxTotalBytes: maxBytes };
    const collected = await this.collect(selection).read(async (_, content) => {
      bytes = await buffer(content);
    });
    if (collected.kind === "broken") throw new FileError(path, collected.reason);
    if (!bytes) throw new FileError(path, collected.leftOut.length > 0 ? "File too large" : "No such file");
    return bytes;
  }

  /** The entries of one folder, each with its own name as its path. */
  async list(path: string): Promise<Entry[]> {
    const entries: Entry[] = [];
    const limits = { maxFiles: FOLDER_ENTRIES, maxFileBytes: 0, maxTotalBytes: 0 };
    const listing = new Collection(this.#link, limits, (id) => ({ type: "list", id, path }));
    const collected = await listing.read((entry) => void entries.push(entry));
    if (collected.kind === "broken") throw new FileError(path, collected.reason);
    return entries;
  }

  /** Tells of changes to one folder's entries, from when this resolves until the result is disposed. */
  watch(path: string, onChange: (change: Change) => void): Promise<Disposable> {
    const link = this.#link;
    const id = link.newId();
    const end = (): void => {
      link.forget(id);
      link.send({ type: "cancel", id });
    };
    link.send({ type: "watch", id, path });
    return new Promise((resolve, reject) =>
      link.listen(id, (answer) => {
        if (answer?.type === "changed") return onChange({ path: answer.path, change: answer.change });
        if (answer?.type === "done") return resolve({ [Symbol.dispose]: end });
        link.forget(id);
        reject(new FileError(path, answer?.type === "failed" ? answer.reason : "The sandbox has ended"));
      }),
    );
  }
}
