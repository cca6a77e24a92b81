import type { Collection, FileLimits, Sandbox } from "./sandbox.ts";

/** As many as a working folder can hold, and as many again that were removed. */
const MAX_ENTRIES = 200_000;
export const LEAVES_THE_FOLDER = /^\/|(?:^|\/)\.\.(?:\/|$)/;

/** Only the working folder's files cross from one sandbox to another, and only as bytes through the executor. */
export async function transferFiles(
  from: Sandbox,
  to: Sandbox,
  folderBytes: number,
  wanted: Required<Pick<FileLimits, "transfer">> & Pick<FileLimits, "secrets">,
): Promise<Collection | undefined> {
  const limits = { files: MAX_ENTRIES, file_bytes: folderBytes, total_bytes: folderBytes, ...wanted };
  let hasBegun = false;
  const collection = await from.collect(limits, async ({ path, ...entry }, content) => {
    hasBegun = true;
    // A sandbox is not trusted to stay inside the other's working folder.
    if (LEAVES_THE_FOLDER.test(path)) for await (const _ of content);
    else await to.writeStream(path, content, { ...entry, returned: wanted.transfer === "changes" });
  });
  // The last file may be cut short, and must not be saved as if it were whole.
  if (!collection && hasBegun) to.destroy();
  return collection;
}
