import { ToolyardError } from "@toolyard/errors";
import { jobIdOfFile, type Results } from "@toolyard/jobs";
import { objectKeys, type Store } from "@toolyard/store";
import type { Collection, Db, Filter } from "mongodb";
import type { AuditEntry } from "../audit/entries.ts";
import type { WithOutbox } from "../audit/outbox.ts";
import { insertMissing, scopedId } from "../database/documents.ts";
import type { FinishedJob } from "../history/result-feed.ts";
import type { Visible } from "../keys/key-store.ts";

export interface IndexedFile {
  workspace: string;
  id: string;
  /** The key that uploaded it, or whose job produced it. */
  key_id?: string | undefined;
  filename: string;
  bytes: number;
  purpose: string;
  created_at: Date;
  expires_at?: Date | undefined;
}

interface FileDocument extends IndexedFile, WithOutbox {
  /** The document outlives the file, or its job's result, delivered again, would bring the file back. */
  deleted_at?: Date;
  /** A deleted file's bytes are still to be removed. */
  has_bytes?: true;
}

export interface FilePage {
  limit: number;
  oldest_first: boolean;
  purpose?: string | undefined;
  after?: string | undefined;
}

const DAY_MS = 24 * 3600 * 1000;

const toDocument = (file: IndexedFile): FileDocument => ({ _id: scopedId(file.workspace, file.id), ...file });

/** Which files each workspace has. */
export class FileIndex {
  readonly #files: Collection<FileDocument>;
  readonly #results: Results;
  readonly #retentionMs: number;

  constructor(database: Db, results: Results, retentionDays: number) {
    this.#files = database.collection("files");
    this.#results = results;
    this.#retentionMs = retentionDays * DAY_MS;
  }

  /** Gives the document, whose outbox the caller flushes. */
  async addUploaded(file: IndexedFile, entry: AuditEntry): Promise<WithOutbox> {
    const document = { ...toDocument(file), outbox: [entry] };
    await insertMissing(this.#files, [document]);
    return document;
  }

  /** For a container's file that an upload replaces. The copy is kept as long as a produced file. */
  addCopy(file: Omit<IndexedFile, "purpose" | "created_at">): Promise<void> {
    const times = { created_at: new Date(), expires_at: new Date(Date.now() + this.#retentionMs) };
    return insertMissing(this.#files, [toDocument({ ...file, ...times, purpose: "user_data" })]);
  }

  addProduced(jobs: FinishedJob[]): Promise<void> {
    const files = jobs.flatMap(({ workspace, result }) =>
      result.files.map(({ id, name, bytes }) => ({
        workspace,
        id,
        key_id: result.key_id,
        filename: name,
        bytes,
        purpose: "assistants_output",
        created_at: new Date(result.finished_at),
        expires_at: new Date(result.finished_at + this.#retentionMs),
      })),
    );
    return insertMissing(this.#files, files.map(toDocument));
  }

  /** The files in the order asked for. Fails on the first that is not there to be seen, unless such are to be skipped. */
  async get(visible: Visible, ids: string[], { skipMissing = false } = {}): Promise<IndexedFile[]> {
    const _id = { $in: ids.map((id) => scopedId(visible.workspace, id)) };
    const byId = new Map((await this.#files.find({ ...visible, _id }).toArray()).map((file) => [file.id, file]));
    const files: IndexedFile[] = [];
    for (const id of ids) {
      const file = byId.get(id) ?? (await this.#findOrCatchUp(visible, id));
      const isExpired = file?.expires_at && file.expires_at <= new Date();
      if (file && !file.deleted_at && !isExpired) files.push(file);
      else if (skipMissing) continue;
      else if (!file || file.deleted_at) throw new ToolyardError("not_found", `No file has the id "${id}".`);
      else throw new ToolyardError("not_found", `The file "${id}" expired at ${file.expires_at?.toISOString()}.`);
    }
    return files;
  }

  async list(visible: Visible, page: FilePage): Promise<{ files: IndexedFile[]; hasMore: boolean }> {
    const direction = page.oldest_first ? 1 : -1;
    const filter: Filter<FileDocument> = {
      ...visible,
      ...(page.purpose && { purpose: page.purpose }),
      deleted_at: { $exists: false },
      expires_at: { $not: { $lte: new Date() } },
      ...(page.after && (await this.#beyond(visible, page.after, page.oldest_first))),
    };
    const files = await this.#files
      .find(filter, { sort: { created_at: direction, _id: direction }, limit: page.limit + 1 })
      .toArray();
    return { files: files.slice(0, page.limit), hasMore: files.length > page.limit };
  }

  /** Gives the document, whose outbox the caller flushes; or null if another request came first. */
  markDeleted(workspace: string, id: string, entry: AuditEntry): Promise<WithOutbox | null> {
    return this.#files.findOneAndUpdate(
      { _id: scopedId(workspace, id), deleted_at: { $exists: false } },
      { $set: { deleted_at: entry.at, has_bytes: true }, $push: { outbox: entry } },
      { returnDocument: "after" },
    );
  }

  /** For a file that is marked as deleted. If this fails, the sweep does it. */
  async removeBytes(store: Store, workspace: string, id: string): Promise<void> {
    await store.remove(objectKeys.file(workspace, id));
    const writeConcern = { w: 1, journal: false };
    await this.#files.updateOne({ _id: scopedId(workspace, id) }, { $unset: { has_bytes: true } }, { writeConcern });
  }

  /** The bytes go first, so that a sweep that is cut short leaves none without its record. */
  async removeExpired(store: Store): Promise<void> {
    for await (const { _id, workspace, id } of this.#files.find({ expires_at: { $lte: new Date() } })) {
      await store.remove(objectKeys.file(workspace, id));
      await this.#files.deleteOne({ _id });
    }
    for await (const { workspace, id } of this.#files.find({ deleted_at: { $exists: true }, has_bytes: true }))
      await this.removeBytes(store, workspace, id);
    // By then the job's result, which could bring the file back, has left the bus.
    await this.#files.deleteMany({ deleted_at: { $lt: new Date(Date.now() - 2 * DAY_MS) } });
  }

  /** Removes the bytes of uploads that failed before the given time and were never listed. */
  async removeUnlisted(store: Store, before: Date): Promise<void> {
    for (const { name, lastModified } of await store.list(objectKeys.unconfirmedUploads)) {
      if (lastModified >= before) continue;
      const [workspace = "", id = ""] = name.slice(objectKeys.unconfirmedUploads.length).split("/");
      if (!(await this.#files.findOne({ _id: scopedId(workspace, id) })))
        await store.remove(objectKeys.file(workspace, id));
      await store.remove(name);
    }
  }

  async #beyond(visible: Visible, id: string, oldestFirst: boolean): Promise<Filter<FileDocument>> {
    const last = await this.#findOrCatchUp(visible, id);
    if (!last) throw new ToolyardError("not_found", `No file has the id "${id}".`, { param: "after" });
    const past = oldestFirst ? "$gt" : "$lt";
    return {
      $or: [{ created_at: { [past]: last.created_at } }, { created_at: last.created_at, _id: { [past]: last._id } }],
    };
  }

  /** A client can hold a produced file's id before the job's result has reached the index. */
  async #findOrCatchUp(visible: Visible, id: string): Promise<FileDocument | null> {
    const { workspace } = visible;
    const find = (): Promise<FileDocument | null> => this.#files.findOne({ ...visible, _id: scopedId(workspace, id) });
    const file = await find();
    const jobId = jobIdOfFile(id);
    if (file || !jobId) return file;
    const result = await this.#results.find(workspace, jobId).catch((cause: unknown) => {
      throw new ToolyardError("unavailable", "The job results cannot be reached.", { cause, retryAfterSeconds: 1 });
    });
    if (!result) return null;
    await this.addProduced([{ workspace, result }]);
    return find();
  }
}
