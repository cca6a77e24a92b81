import type { FileRecord, RegistryHandlers } from "@toolyard/rpc";
import type { Store } from "@toolyard/store";
import { newEntry } from "../audit/entries.ts";
import type { Outbox } from "../audit/outbox.ts";
import { toSeconds } from "../database/documents.ts";
import type { KeyStore } from "../keys/key-store.ts";
import type { FileIndex, IndexedFile } from "./file-index.ts";

export function fileService(index: FileIndex, store: Store, outbox: Outbox, keys: KeyStore): RegistryHandlers["files"] {
  return {
    async GetFiles({ ids, skip_missing: skipMissing, ...it }) {
      return { files: (await index.get(await keys.visibleTo(it), ids, { skipMissing })).map(toRecord) };
    },

    async AddFile({ workspace, id, filename, bytes, purpose, expires_after_seconds: lifetime, key_id }) {
      const created_at = new Date();
      const expires_at = lifetime === undefined ? undefined : new Date(created_at.getTime() + lifetime * 1000);
      const file = { workspace, id, key_id, filename, bytes, purpose, created_at, expires_at };
      const entry = newEntry({ id: key_id, workspace }, "file.uploaded", [id], { bytes });
      await outbox.flush("files", await index.addUploaded(file, entry));
      return toRecord(file);
    },

    async ListFiles({ workspace, key_id, ...page }) {
      const { files, hasMore } = await index.list(await keys.visibleTo({ workspace, key_id }), page);
      return { files: files.map(toRecord), has_more: hasMore };
    },

    async DeleteFile({ workspace, id, key_id }) {
      await index.get(await keys.visibleTo({ workspace, key_id }), [id]);
      const deleted = await index.markDeleted(workspace, id, newEntry({ id: key_id, workspace }, "file.deleted", [id]));
      if (deleted) await outbox.flush("files", deleted);
      // The file is gone for every caller, and the sweep removes bytes that the store would not give up now.
      await index.removeBytes(store, workspace, id).catch(() => {});
      return {};
    },
  };
}

function toRecord({ id, filename, bytes, purpose, created_at, expires_at }: IndexedFile): FileRecord {
  return {
    id,
    filename,
    bytes,
    purpose,
    created_at: toSeconds(created_at),
    expires_at: expires_at && toSeconds(expires_at),
  };
}
