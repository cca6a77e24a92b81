import { mkdirSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { SetUpError } from "./programs.js";

/** @returns {string} */
export function cacheFolder() {
  const { TOOLYARD_CACHE, XDG_CACHE_HOME } = process.env;
  return resolve(TOOLYARD_CACHE || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "toolyard"));
}

/**
 * Makes a folder in the cache, without whatever an interrupted start left in it.
 *
 * @param {string} folder
 */
export function makeEmptyFolder(folder) {
  try {
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder, { recursive: true });
  } catch (error) {
    const reason = /** @type {Error} */ (error).message;
    throw new SetUpError(`Cannot write to the cache (${reason}). Set TOOLYARD_CACHE to a folder of your own.`);
  }
}
