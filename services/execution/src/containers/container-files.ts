import type { ToolyardError } from "@toolyard/errors";
import {
  type ContainerChanges,
  type ContainerEntry,
  type HeldState,
  MAX_CONTAINER_ENTRIES,
  MAX_CONTAINER_PATH_BYTES,
  newContainerEntry,
} from "@toolyard/jobs";
import type { RegistryClient } from "@toolyard/rpc";
import type { Selection, Upload } from "@toolyard/sandbox";
import { objectKeys, type Store } from "@toolyard/store";
import type { JobSandbox } from "../commands/job-sandbox.ts";
import { LEAVES_THE_FOLDER, wholeFolder } from "../commands/transfer.ts";
import type { InputFile } from "../files/input-files.ts";
import type { LeftOutFiles, ProducedFiles } from "../files/produced-files.ts";
import { StoreWrites } from "../files/store-writes.ts";
import type { ExecutionSettings } from "../settings.ts";

type Entries = Map<string, ContainerEntry>;

/** Each change of holder leaves one id behind, since no later change says that the last job was reported. */
const KEPT_JOB_IDS = 100;

export interface ContainerContext {
  settings: ExecutionSettings;
  registry: RegistryClient;
  store: Store;
}

/** Keeps a container's working folder and its saved files alike. */
export class ContainerFiles {
  /** What `save` collects. */
  readonly selection: Selection;
  /** Of the registry's list, as far as this executor knows. */
  revision = -1;
  /** Jobs that have changed the container, and would do so again if they were run again for want of a result. */
  readonly unreportedJobs = new Set<string>();
  readonly #context: ContainerContext;
  readonly #holding: { workspace: string; id: string; executor: string; epoch: number };
  /** The uploads up to this revision are among the saved files. */
  #seenRevision = 0;
  #workRevision = 0;
  #saved: Entries = new Map();
  /** What the sandbox has been given. It is the same map as `#saved` while the two agree. */
  #placed: Entries = new Map();

  constructor(context: ContainerContext, holding: { workspace: string; id: string; executor: string; epoch: number }) {
    this.#context = context;
    this.#holding = holding;
    this.selection = wholeFolder("changes", context.settings.TOOLYARD_JOB_FOLDER_BYTES);
  }

  adopt({ revision, entries, work }: HeldState): void {
    if (work && work.revision !== this.#workRevision) {
      this.#workRevision = work.revision;
      for (const id of work.unreported_jobs) this.unreportedJobs.add(id);
    }
    if (revision === this.revision) return;
    this.revision = revision;
    this.#seenRevision = revision;
    this.#saved = new Map(entries.map((entry) => [entry.path, entry]));
  }

  /** The next claim brings what the registry has. */
  forget(): void {
    this.revision = -1;
    this.#workRevision = 0;
    this.unreportedJobs.clear();
  }

  async addInputs(inputs: InputFile[]): Promise<void> {
    if (inputs.length === 0) return;
    const put = [];
    for (const { path, bytes, objectKey } of inputs) {
      const entry = newContainerEntry(path, "user", bytes);
      await this.#context.store.copy(objectKey, this.#keyOf(entry));
      put.push(entry);
    }
    this.#saved = new Map(this.#saved);
    await this.#change({ put, removed: [] });
  }

  /** Gives the sandbox what it lacks. */
  async restore(upload: Upload, isNew: boolean): Promise<void> {
    const saved = this.#saved;
    if (!isNew && saved === this.#placed) return;
    // Kept true at each step, so that a failure need not cost the sandbox and its variables.
    const placed: Entries = new Map(isNew ? [] : this.#placed);
    this.#placed = placed;
    for (const [path, { kind }] of placed) {
      const isGone = kind === "folder" ? saved.get(path)?.kind !== kind : !saved.has(path);
      if (!isGone) continue;
      upload.add(path, undefined, { kind: "removed" });
      placed.delete(path);
    }
    // Backwards, since writing into a folder changes it, and it would then pass for a job's change.
    for (const entry of [...saved.values()].sort((a, b) => Number(a.path < b.path) - Number(a.path > b.path))) {
      if (placed.get(entry.path)?.id === entry.id) continue;
      const content = entry.kind ? [] : await this.#context.store.getStream(this.#keyOf(entry)).catch(retry);
      placed.set(entry.path, { ...entry, id: "" });
      await upload.addStream(entry.path, content, entry);
      placed.set(entry.path, entry);
    }
    this.#placed = saved;
  }

  /** Saves what a job has changed, and makes its produced files of that, but for the unreturned paths. */
  async save(
    sandbox: JobSandbox,
    job_id: string,
    produced: ProducedFiles,
    unreturned: Set<string>,
  ): Promise<LeftOutFiles[] | undefined> {
    const { settings, store } = this.#context;
    const changes: ContainerChanges = { put: [], removed: [], job_id, seen_revision: this.#seenRevision };
    const writes = new StoreWrites();
    const leftOut = new LeftOut();
    let count = this.#saved.size;
    this.unreportedJobs.add(job_id);
    const leftInSandbox = await sandbox.collect(this.selection, async (found, content) => {
      const { target, executable } = found;
      const kind = found.kind === "file" ? undefined : found.kind;
      const path = found.path.toWellFormed();
      const known = this.#saved.get(path);
      const isFit = !LEAVES_THE_FOLDER.test(path) && Buffer.byteLength(path + target) <= MAX_CONTAINER_PATH_BYTES;
      if (kind === "removed") {
        if (known) {
          changes.removed.push(path);
          produced.noteRemoved(path);
          count--;
        }
      } else if (!isFit) leftOut.add("path_length", path);
      else if (!known && count >= MAX_CONTAINER_ENTRIES) leftOut.add("entries", path);
      else if (kind !== "folder" || known?.kind !== kind) {
        const entry = { ...newContainerEntry(path, "assistant"), kind, target: target || undefined, executable };
        changes.put.push(entry);
        if (!known) count++;
        if (!kind) {
          return writes.add(content, async (source) => {
            entry.bytes = await store.putStream(this.#keyOf(entry), source);
          });
        }
      }
    });
    await writes.finished();
    // Some of the saved files may not have reached the sandbox, so the next job is given them all again.
    if (!leftInSandbox || sandbox.upload.failure) this.#placed = new Map();
    if (!leftInSandbox) return undefined;

    for (const [index, file] of changes.put.filter(({ kind, path }) => !kind && !unreturned.has(path)).entries()) {
      if (index >= settings.TOOLYARD_MAX_RETURNED_FILES) leftOut.add("files", file.path);
      else if (file.bytes > settings.TOOLYARD_MAX_FILE_BYTES) leftOut.add("file_bytes", file.path);
      else file.file_id = await produced.addCopy(file.path, this.#keyOf(file), file.bytes);
    }
    // The registry removes a copy's source at once if an upload has won its path.
    await produced.finished();
    if (changes.put.length + changes.removed.length > 0) await this.#change(changes);
    return [...leftInSandbox, ...leftOut.entries];
  }

  async #change(changes: ContainerChanges): Promise<void> {
    const { registry, settings, store } = this.#context;
    const work = { revision: this.#workRevision, unreported_jobs: [...this.unreportedJobs].slice(-KEPT_JOB_IDS) };
    const request = {
      ...this.#holding,
      changes: { ...changes, work },
      max_bytes: settings.TOOLYARD_JOB_FOLDER_BYTES,
    };
    const { revision } = await registry.containers.ChangeContainer(request).catch(async (error: ToolyardError) => {
      this.revision = -1;
      // Nothing else would remove what was stored after the container had been deleted.
      if (error.code === "not_found") await store.removeAll(changes.put.map((entry) => this.#keyOf(entry)));
      throw error;
    });
    this.#workRevision = revision;
    for (const path of changes.removed) this.#saved.delete(path);
    for (const entry of changes.put) this.#saved.set(entry.path, entry);
    // If someone else's change came between, the next claim brings it.
    this.revision = revision === this.revision + 1 ? revision : -1;
  }

  #keyOf({ id }: ContainerEntry): string {
    return objectKeys.containerFile(this.#holding.workspace, this.#holding.id, id);
  }
}

/** A file that is gone has just been replaced, which is no fault of the job's. */
function retry(cause: unknown): never {
  throw new Error("a container's file could not be read", { cause });
}

class LeftOut {
  readonly entries: LeftOutFiles[] = [];

  add(limit: LeftOutFiles["limit"], path: string): void {
    const entry = this.entries.find((it) => it.limit === limit);
    if (entry) entry.count++;
    else this.entries.push({ limit, count: 1, first: path.slice(0, 200) });
  }
}
