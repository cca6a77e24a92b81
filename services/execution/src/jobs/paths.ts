import { posix } from "node:path";
import { WORKING_FOLDER } from "../sandbox/policy.ts";

/** A name as a path relative to the working folder, or undefined if it names no file inside that folder. */
export function pathInsideFolder(name: string): string | undefined {
  const slashed = name.toWellFormed().replaceAll("\\", "/");
  if (slashed.includes("\0") || slashed.endsWith("/") || /^(?:~|[A-Za-z]:)\//.test(slashed)) return undefined;
  const absolute = posix.resolve(WORKING_FOLDER, slashed);
  return absolute.startsWith(`${WORKING_FOLDER}/`) ? absolute.slice(WORKING_FOLDER.length + 1) : undefined;
}
