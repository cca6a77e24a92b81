import { execFile } from "node:child_process";
import { open } from "node:fs/promises";
import { promisify } from "node:util";

/** A new name in a folder is not on disk until the folder is, even if the file's content is. */
export async function flushFolder(path: string): Promise<void> {
  await using folder = await open(path);
  await folder.sync();
}

/** Writes out the whole file system that holds a path, which is far quicker than flushing thousands of files. */
export async function flushFileSystem(path: string): Promise<void> {
  await promisify(execFile)("sync", ["--file-system", path]);
}
