import type { FileRecord, RegistryHandlers } from "@toolyard/rpc";
import { objectKeys, type Store } from "@toolyard/store";
import type { Audit } from "../audit/audit.ts";
import { toSeconds } from "../database/documents.ts";
import type { FileIndex, IndexedFile } from "./file-index.ts";

export function fileService(index: FileIndex, store: Store, audit: Audit): RegistryHandlers["files"] {
  return {
    async GetFiles({ workspace, ids }) {
      return { files: (await index.get(workspace, ids)).map(toRecord) };
    },

    async AddFile({ workspace, id, filename, bytes, purpose, expires_after_seconds: lifetime, by_key_id }) {
      const created_at = new Date();
      const expires_at = lifetime === undefined ? undefined : new Date(created_at.getTime() + lifetime * 1000);
      const file = { workspace, id, filename, bytes, purpose, created_at, expires_at };
      await index.add([file]);
      await audit.record({ id: by_key_id, workspace }, "file.uploaded", [id], { bytes });
      return toRecord(file);
    },

    async ListFiles({ workspace, ...page }) {
      const { files, hasMore } = await index.list(workspace, page);
      return { files: files.map(toRecord), has_more: hasMore };
    },

    async DeleteFile({ workspace, id, by_key_id }) {
      await index.get(workspace, [id]);
      // The bytes go first: if either step fails, the file is still listed and can be deleted again.
      await store.remove(objectKeys.file(workspace, id));
      await index.markDeleted(workspace, id);
      await audit.record({ id: by_key_id, workspace }, "file.deleted", [id]);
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
