import type { FileRecord, RegistryHandlers } from "@toolyard/rpc";
import type { Store } from "@toolyard/store";
import { newEntry } from "../audit/entries.ts";
import type { Outbox } from "../audit/outbox.ts";
import { toSeconds } from "../database/documents.ts";
import type { FileIndex, IndexedFile } from "./file-index.ts";

export function fileService(index: FileIndex, store: Store, outbox: Outbox): RegistryHandlers["files"] {
  return {
    async GetFiles({ workspace, ids }) {
      return { files: (await index.get(workspace, ids)).map(toRecord) };
    },

    async AddFile({ workspace, id, filename, bytes, purpose, expires_after_seconds: lifetime, by_key_id }) {
      const created_at = new Date();
      const expires_at = lifetime === undefined ? undefined : new Date(created_at.getTime() + lifetime * 1000);
      const file = { workspace, id, filename, bytes, purpose, created_at, expires_at };
      const entry = newEntry({ id: by_key_id, workspace }, "file.uploaded", [id], { bytes });
      await outbox.flush("files", await index.addUploaded(file, entry));
      return toRecord(file);
    },

    async ListFiles({ workspace, ...page }) {
      const { files, hasMore } = await index.list(workspace, page);
      return { files: files.map(toRecord), has_more: hasMore };
    },

    async DeleteFile({ workspace, id, by_key_id }) {
      await index.get(workspace, [id]);
      const deleted = await index.markDeleted(
        workspace,
        id,
        newEntry({ id: by_key_id, workspace }, "file.deleted", [id]),
      );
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
