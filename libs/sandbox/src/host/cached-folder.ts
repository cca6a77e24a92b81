import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { promisify } from "node:util";
import { acquireLock } from "@toolyard/locks";

/** Makes a folder of the cache once. It appears whole or not at all, and the sandbox's user can read it. */
export async function ensureCachedFolder(path: string, fill: (draft: string) => Promise<void>): Promise<string> {
  if (existsSync(path)) return path;
  using _lock = await acquireLock(path);
  if (existsSync(path)) return path;
  const draft = `${path}.draft`;
  await rm(draft, { recursive: true, force: true });
  await mkdir(draft, { recursive: true });
  try {
    await fill(draft);
    await promisify(execFile)("chmod", ["-R", "u+rwX,go=u-w", draft]);
    // Or a power cut could leave empty modules in a folder that counts as whole.
    await promisify(execFile)("sync", ["--file-system", draft]);
    await rename(draft, path);
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
  return path;
}
