import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { acquireLock } from "../../libs/locks/src/index.js";
import { install } from "./programs.js";

// An installed package has no .npmrc to say these.
const QUIET = ["--no-audit", "--no-fund", "--no-update-notifier"];

/** @typedef {Record<string, { version?: string, integrity?: string, optional?: boolean }>} LockedPackages */

/**
 * Installs the npm packages, unless node_modules already holds what package-lock.json names.
 *
 * @param {string} root
 * @param {NodeJS.ProcessEnv} env
 */
export async function ensurePackages(root, env) {
  // Commands that start together would otherwise wait for each other.
  if (isInstalled(root)) return;
  const lock = await acquireLock(join(root, "node_modules"));
  try {
    if (isInstalled(root)) return;
    await install("the npm packages", "npm", ["ci", "--include=dev", ...QUIET], { cwd: root, env });
  } finally {
    lock[Symbol.dispose]();
  }
}

/**
 * @param {string} root
 * @returns {boolean}
 */
function isInstalled(root) {
  // npm writes this record last, so an interrupted install has none.
  const record = join(root, "node_modules/.package-lock.json");
  if (!existsSync(record)) return false;
  const installed = readPackages(record);
  return Object.entries(readPackages(join(root, "package-lock.json"))).every(([path, wanted]) => {
    const found = installed[path];
    // Optional packages are mostly other platforms' binaries, and the empty path is the project itself.
    if (!found) return wanted.optional || path === "";
    return found.version === wanted.version && found.integrity === wanted.integrity;
  });
}

/**
 * @param {string} lockFile
 * @returns {LockedPackages}
 */
function readPackages(lockFile) {
  return JSON.parse(readFileSync(lockFile, "utf8")).packages;
}
