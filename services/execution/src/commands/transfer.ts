import type { LeftOut, Selection } from "@toolyard/sandbox";
import type { JobSandbox } from "./job-sandbox.ts";

export const LEAVES_THE_FOLDER = /^\/|(?:^|\/)\.\.(?:\/|$)/;

/** Asks for the working folder, or for its changes, with no limit but the folder's own. */
export function wholeFolder(what: "everything" | "changes", folderBytes: number): Selection {
  const limits = { maxFiles: Number.MAX_SAFE_INTEGER, maxFileBytes: folderBytes, maxTotalBytes: folderBytes };
  return { what, namesRemovals: what === "changes", ...limits };
}

/** Only the working folder's files cross from one sandbox to another, and only as bytes through the executor. */
export async function transferFiles(
  from: JobSandbox,
  to: JobSandbox,
  selection: Selection,
): Promise<LeftOut[] | undefined> {
  let hasBegun = false;
  const leftOut = await from.collect(selection, async ({ path, ...entry }, content) => {
    hasBegun = true;
    // A sandbox is not trusted to stay inside the other's working folder.
    if (!LEAVES_THE_FOLDER.test(path))
      await to.upload.addStream(path, content, { ...entry, isChange: selection.what === "changes" });
  });
  // The last file may be cut short, and must not be saved as if it were whole.
  if (!leftOut && hasBegun) to.sandbox[Symbol.dispose]();
  return leftOut;
}
