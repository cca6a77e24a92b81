import { ToolyardError } from "@toolyard/errors";
import { type BlocksJob, type JobOrigin, pathOfFile, requireDistinctPaths } from "@toolyard/jobs";
import type { RegistryClient } from "@toolyard/rpc";
import { formatBytes } from "@toolyard/settings";
import { objectKeys } from "@toolyard/store";

export interface InputFile {
  path: string;
  bytes: number;
  objectKey: string;
}

/** Finds a job's files, among those that its key may see, and where each goes in the working folder. */
export async function findInputFiles(
  registry: RegistryClient,
  { workspace, keyId }: JobOrigin,
  { files: fileIds, blocks }: Pick<BlocksJob, "files" | "blocks">,
  folderBytes: number,
): Promise<InputFile[]> {
  if (fileIds.length === 0) return [];
  const { files } = await registry.files.GetFiles({ workspace, key_id: keyId, ids: [...new Set(fileIds)] });
  if (files.reduce((total, file) => total + file.bytes, 0) > folderBytes) {
    throw new ToolyardError(
      "too_large",
      `The files do not fit the working folder's limit of ${formatBytes(folderBytes)}.`,
    );
  }
  requireDistinctPaths(files);
  const code = blocks.map((block) => block.code);
  return files.map((file) => ({
    path: pathOfFile(file, code),
    bytes: file.bytes,
    objectKey: objectKeys.file(workspace, file.id),
  }));
}
