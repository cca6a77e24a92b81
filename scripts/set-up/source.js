import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { acquireLock } from "../../libs/locks/src/index.js";
import { makeEmptyFolder } from "./cache.js";

/** npm never packs package-lock.json, so a clone keeps its content under this name and links to it. */
const PACKED_LOCK = "packed-lock.json";

/**
 * A clone runs where it is. An installed package runs from a copy in the cache, because Node strips no types under
 * node_modules, npm links no workspaces there, and the folder may be read-only.
 *
 * @param {string} root
 * @param {string} cache
 * @returns {Promise<string>} the folder that Toolyard runs from
 */
export async function ensureSource(root, cache) {
  if (!root.split(sep).includes("node_modules")) return root;
  const files = readFiles(root);
  const digest = createHash("sha256");
  for (const { path, content } of files) digest.update(`${path}\0${content.length}\0`).update(content);
  const folder = join(cache, `source-${digest.digest("hex").slice(0, 12)}`);
  if (existsSync(folder)) return folder;

  const lock = await acquireLock(folder);
  try {
    if (existsSync(folder)) return folder;
    const draft = `${folder}.draft`;
    makeEmptyFolder(draft);
    for (const { path, content, mode } of files) {
      const target = join(draft, path === PACKED_LOCK ? "package-lock.json" : path);
      mkdirSync(dirname(target), { recursive: true });
      writeFileSync(target, content, { mode });
    }
    renameSync(draft, folder);
    return folder;
  } finally {
    lock[Symbol.dispose]();
  }
}

/**
 * @param {string} root
 * @returns {{ path: string, content: Buffer, mode: number }[]}
 */
function readFiles(root) {
  return readdirSync(root, { recursive: true, encoding: "utf8" })
    .sort()
    .flatMap((path) => {
      const status = statSync(join(root, path));
      // The copy is writable even if the original is not.
      return status.isFile() ? { path, content: readFileSync(join(root, path)), mode: status.mode | 0o200 } : [];
    });
}
