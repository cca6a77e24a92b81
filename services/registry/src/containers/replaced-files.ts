import { ToolyardError } from "@toolyard/errors";
import type { ContainerEntry } from "@toolyard/jobs";
import { objectKeys, type Store } from "@toolyard/store";
import type { FileIndex } from "../files/file-index.ts";
import type { ContainerDocument } from "./documents.ts";

/**
 * Most clients send a file without its folder, so an upload under a name that is taken may be a new version or quite
 * another file. It replaces the old one, which is first copied to the workspace's files. Gives the entries to be put,
 * each naming the copy of what it replaces. Doing this twice makes one copy.
 */
export async function keepReplaced(
  { store, files }: { store: Store; files: FileIndex },
  { _id, workspace, entries }: ContainerDocument,
  put: ContainerEntry[],
  key_id: string | undefined,
): Promise<ContainerEntry[]> {
  const byPath = new Map(entries.map((entry) => [entry.path, entry]));
  async function keep(entry: ContainerEntry): Promise<ContainerEntry> {
    const old = byPath.get(entry.path);
    if (entry.source !== "user" || !old || old.kind || old.id === entry.id) return entry;
    // A client may name the same input file in each job, and those are among the workspace's files already.
    if (!isUpload(entry) && !isUpload(old)) return entry;
    const id = old.id.replace("cfile_", "file-");
    try {
      await store.copy(objectKeys.containerFile(workspace, _id, old.id), objectKeys.file(workspace, id));
    } catch (error) {
      // A file whose content is gone has nothing to keep, and must not stand in the way of a new one.
      if (error instanceof ToolyardError && error.code === "not_found") return entry;
      throw error;
    }
    await files.addCopy({ workspace, id, key_id, filename: old.path, bytes: old.bytes });
    return { ...entry, replaced_file_id: id };
  }
  return Array.fromAsync(put, keep);
}

const isUpload = ({ revision }: ContainerEntry): boolean => revision !== undefined;
