import { posix } from "node:path";
import { ToolyardError } from "@toolyard/errors";
import type { RegistryClient } from "@toolyard/rpc";
import { formatBytes } from "@toolyard/settings";
import { objectKeys } from "@toolyard/store";
import { pathInsideFolder } from "./paths.ts";

export interface InputFile {
  path: string;
  objectKey: string;
}

/** Finds a job's files, in its own workspace only, and where each goes in the working folder. */
export async function findInputFiles(
  registry: RegistryClient,
  workspace: string,
  fileIds: string[],
  folderBytes: number,
): Promise<InputFile[]> {
  if (fileIds.length === 0) return [];
  const { files } = await registry.files.GetFiles({ workspace, ids: [...new Set(fileIds)] });
  if (files.reduce((total, file) => total + file.bytes, 0) > folderBytes) {
    throw new ToolyardError(
      "too_large",
      `The files do not fit the working folder's limit of ${formatBytes(folderBytes)}.`,
    );
  }
  const idsByPath = new Map<string, string>();
  for (const { id, filename } of files) {
    const path = pathInsideFolder(filename) ?? pathInsideFolder(posix.basename(filename.replaceAll("\\", "/"))) ?? id;
    if (idsByPath.has(path)) {
      throw new ToolyardError("invalid_request", `The files ${idsByPath.get(path)} and ${id} are both named ${path}.`);
    }
    idsByPath.set(path, id);
  }
  return [...idsByPath].map(([path, id]) => ({ path, objectKey: objectKeys.file(workspace, id) }));
}
