import { ToolyardError } from "@toolyard/errors";
import {
  type Bus,
  type ContainerChanges,
  type ContainerEntry,
  type ContainerSettings,
  MAX_CONTAINER_ENTRIES,
  orderedHex,
  requireRunning,
  subjects,
} from "@toolyard/jobs";
import type { RegistryHandlers } from "@toolyard/rpc";
import { formatBytes } from "@toolyard/settings";
import { objectKeys, type Store } from "@toolyard/store";
import type { Collection, Db } from "mongodb";
import { type AuditEntry, newEntry } from "../audit/entries.ts";
import type { Outbox } from "../audit/outbox.ts";
import type { FileIndex } from "../files/file-index.ts";
import type { KeyStore } from "../keys/key-store.ts";
import { activeAt, type ContainerDocument, requireFound, toRecord, WITHOUT_ENTRIES } from "./documents.ts";
import { leaseService } from "./leases.ts";
import { keepReplaced } from "./replaced-files.ts";

/** A request about one container. It comes from a key, or from the executor that holds the container. */
type Request = { workspace: string; id: string; max_bytes?: number } & (
  | { key_id: string; executor?: undefined; epoch?: undefined }
  | { key_id?: undefined; executor: string; epoch: number }
);

/** With `only_id`, nothing changes unless that entry is still there. */
type Changes = ContainerChanges & { only_id?: string };

interface Dependencies {
  store: Store;
  bus: Bus;
  outbox: Outbox;
  keys: KeyStore;
  files: FileIndex;
}

export class Containers {
  readonly #containers: Collection<ContainerDocument>;
  readonly #store: Store;
  readonly #bus: Bus;
  readonly #outbox: Outbox;
  readonly #keys: KeyStore;
  readonly #files: FileIndex;
  readonly #limit: number;

  constructor(database: Db, { store, bus, outbox, keys, files }: Dependencies, limit: number) {
    this.#containers = database.collection("containers");
    this.#store = store;
    this.#bus = bus;
    this.#outbox = outbox;
    this.#keys = keys;
    this.#files = files;
    this.#limit = limit;
  }

  service(): RegistryHandlers["containers"] {
    return {
      ...leaseService(this.#containers),
      CreateContainer: async (it) => toRecord(await this.#create(it.workspace, it.key_id, it.settings)),
      GetContainer: async (it) => toRecord(await this.#get(it, WITHOUT_ENTRIES)),
      ListContainerEntries: async (it) => ({ entries: (await this.#get(it)).entries }),
      ChangeContainer: (it) => this.#change(it, it.changes),
      AddContainerFiles: async (it) => ({ entries: (await this.#change(it, { put: it.entries, removed: [] })).put }),

      RemoveContainerFile: async (it) => {
        await this.#change(it, { put: [], removed: [it.path], only_id: it.entry_id });
        return {};
      },

      ListContainers: async ({ limit, order, after, name, ...it }) => {
        // Ids begin with the time, so a page can follow a container that has been deleted.
        const filter = {
          ...(await this.#keys.visibleTo(it)),
          name,
          ...(after && { _id: { [order === "asc" ? "$gt" : "$lt"]: after } }),
        };
        const found = this.#containers.find(filter, { ...WITHOUT_ENTRIES, sort: { _id: order }, limit });
        return { containers: await found.map(toRecord).toArray() };
      },

      DeleteContainer: async (it) => {
        const entry = newEntry({ id: it.key_id, workspace: it.workspace }, "container.deleted", [it.id]);
        await this.#remove(await this.#get(it, WITHOUT_ENTRIES), [entry]);
        return {};
      },
    };
  }

  async removeExpiredBefore(time: number): Promise<void> {
    for await (const container of this.#containers.find({ expires_at: { $lt: time } }, WITHOUT_ENTRIES))
      await this.#remove(container);
  }

  async #get(request: Request, options = {}): Promise<ContainerDocument> {
    const { workspace, id, key_id } = request;
    const visible = key_id === undefined ? { workspace } : await this.#keys.visibleTo({ workspace, key_id });
    return requireFound(await this.#containers.findOne({ ...visible, _id: id }, options), id);
  }

  async #create(workspace: string, key_id: string, settings: ContainerSettings): Promise<ContainerDocument> {
    const now = Date.now();
    const _id = `cntr_${orderedHex()}`;
    const times = { created_at: now, last_active_at: now, expires_at: now + settings.idle_minutes * 60_000 };
    const actor = { id: key_id, workspace };
    const outbox = [newEntry(actor, "container.created", [_id])];
    const container = { _id, workspace, key_id, ...settings, ...times, epoch: 0, revision: 0, entries: [], outbox };
    // The journal is written in order, so waiting for the audit entry puts both on disk with one flush.
    await this.#containers.insertOne(container, { writeConcern: { w: 1, journal: false } });
    const [running] = await Promise.all([
      // Counted afterwards, so that requests at the same moment cannot all pass.
      this.#containers.countDocuments({ workspace, expires_at: { $gt: now } }),
      this.#outbox.flush("containers", container),
    ]);
    if (running <= this.#limit) return container;
    await this.#remove(container, [newEntry(actor, "container.refused", [_id])]);
    const message = `The workspace has its limit of ${this.#limit} running containers (TOOLYARD_MAX_CONTAINERS). Delete one.`;
    throw new ToolyardError("rate_limited", message, { retryAfterSeconds: 30 });
  }

  async #change(request: Request, changes: Changes): Promise<{ revision: number; put: ContainerEntry[] }> {
    const { workspace, id, executor, epoch, max_bytes } = request;
    for (;;) {
      const container = await this.#get(request);
      if (executor && (container.holder !== executor || container.epoch !== epoch)) {
        throw new ToolyardError("unavailable", "The container has gone to another executor.");
      }
      const { job_id, only_id, work, seen_revision = container.revision } = changes;
      // A request that its executor has given up on can still arrive, before or after the next job's.
      if (work && work.revision !== (container.work?.revision ?? 0))
        throw new ToolyardError("unavailable", "Another job has changed the container meanwhile.");
      if (only_id && !container.entries.some((it) => it.id === only_id))
        return { revision: container.revision, put: [] };
      const revision = container.revision + 1;
      const unseen = new Set(container.entries.flatMap((it) => ((it.revision ?? 0) > seen_revision ? it.path : [])));
      const put = changes.put
        .filter(({ path }) => !isAtOrUnder(path, unseen))
        .map((it) => (executor ? it : { ...it, revision }));
      const removed = changes.removed.filter((path) => !unseen.has(path));
      if (!executor && put.length > 0) requireRunning(toRecord(container));
      const gone = new Set([...removed, ...put.map(({ path }) => path)]);
      const untouched = container.entries.filter(({ path }) => !gone.has(path));
      if (!job_id && put.length > 0) checkUpload(container.entries, put, [...untouched, ...put], max_bytes);
      const placed = await this.#keepReplaced(request, container, put);
      if (!placed) continue;
      const entries = [...untouched, ...placed];

      const written = await this.#containers.updateOne(
        { _id: id, revision: container.revision, ...(executor && { holder: executor, epoch }) },
        [
          {
            $set: {
              entries: { $literal: entries },
              revision,
              ...(work && { work: { $literal: { ...work, revision } } }),
              ...(put.length > 0 && activeAt(Date.now())),
            },
          },
        ],
      );
      if (written.matchedCount === 0) continue;
      if (!executor) await this.#bus.announce(subjects.changed("container"), { workspace, id });
      const kept = new Set(entries.map((it) => it.id));
      const stale = [...container.entries, ...changes.put].filter((it) => !it.kind && !kept.has(it.id));
      // What this misses goes with the container.
      this.#store.removeAll(stale.map((old) => objectKeys.containerFile(workspace, id, old.id))).catch(() => {});
      return { revision, put: placed };
    }
  }

  /** Gives nothing if another change has come first, and taken with it the file that was to be copied. */
  #keepReplaced(
    request: Request,
    container: ContainerDocument,
    put: ContainerEntry[],
  ): Promise<ContainerEntry[] | undefined> {
    const keyId = request.key_id || container.key_id;
    return keepReplaced({ store: this.#store, files: this.#files }, container, put, keyId).catch(
      async (error: unknown) => {
        if ((await this.#get(request, WITHOUT_ENTRIES)).revision === container.revision) throw error;
        return undefined;
      },
    );
  }

  /** It expires first, so that nothing is added meanwhile, and the sweep finishes a removal that fails. */
  async #remove({ _id: id, workspace }: ContainerDocument, entries: AuditEntry[] = []): Promise<void> {
    const expired = await this.#containers.findOneAndUpdate(
      { _id: id },
      { $set: { expires_at: 0, holder: "" }, $push: { outbox: { $each: entries } } },
      { ...WITHOUT_ENTRIES, returnDocument: "after" },
    );
    await this.#bus.announce(subjects.changed("container"), { workspace, id, is_deleted: true });
    if (expired) await this.#outbox.flush("containers", expired);
    await this.#store.removeUnder(objectKeys.containerFile(workspace, id, ""));
    await this.#containers.deleteOne({ _id: id });
  }
}

function isAtOrUnder(path: string, paths: Set<string>): boolean {
  return path.split("/").some((_, index, parts) => paths.has(parts.slice(0, index + 1).join("/")));
}

function checkUpload(
  before: ContainerEntry[],
  put: ContainerEntry[],
  after: ContainerEntry[],
  maxBytes?: number,
): void {
  if (after.length > MAX_CONTAINER_ENTRIES)
    throw new ToolyardError("too_large", `A container holds at most ${MAX_CONTAINER_ENTRIES} files.`);
  if (maxBytes && after.reduce((total, { bytes }) => total + bytes, 0) > maxBytes) {
    throw new ToolyardError(
      "too_large",
      `A container's files may add up to ${formatBytes(maxBytes)} (TOOLYARD_JOB_FOLDER_BYTES).`,
    );
  }
  for (const { path } of put) {
    const clash = before.find((it) =>
      it.kind === "folder" ? it.path === path : path.startsWith(`${it.path}/`) || it.path.startsWith(`${path}/`),
    );
    if (clash) throw new ToolyardError("conflict", `${path} cannot be placed, since the container has ${clash.path}.`);
  }
}
