import { posix } from "node:path";
import { ToolyardError } from "@toolyard/errors";
import { WORKING_FOLDER } from "@toolyard/sandbox/paths";

export { WORKING_FOLDER };

/** A name as a path relative to the working folder, or undefined if it names no file inside that folder. */
export function pathInsideFolder(name: string): string | undefined {
  const slashed = name.toWellFormed().replaceAll("\\", "/");
  if (slashed.includes("\0") || slashed.endsWith("/") || /^(?:~|[A-Za-z]:)\//.test(slashed)) return undefined;
  const absolute = posix.resolve(WORKING_FOLDER, slashed);
  return absolute.startsWith(`${WORKING_FOLDER}/`) ? absolute.slice(WORKING_FOLDER.length + 1) : undefined;
}

/**
 * Where a stored file is placed in the working folder. A Mac spells accents as characters of their own and keyboards
 * do not, so the name is composed, unless one of these pieces of code spells it as it was uploaded.
 */
export function pathOfFile({ id, filename }: { id: string; filename: string }, code: string[] = []): string {
  const path = pathInsideFolder(filename) ?? pathInsideFolder(posix.basename(filename.replaceAll("\\", "/"))) ?? id;
  const composed = path.normalize("NFC");
  return composed !== path && code.some((text) => text.includes(path)) ? path : composed;
}

export function requireDistinctPaths(files: { id: string; filename: string }[]): void {
  for (const [path, [first, second]] of Map.groupBy(files, (file) => pathOfFile(file))) {
    if (second)
      throw new ToolyardError("invalid_request", `The files ${first?.id} and ${second.id} are both named ${path}.`);
  }
}
