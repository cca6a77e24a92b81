import { ToolyardError } from "@toolyard/errors";
import { isArchive, readSource } from "@toolyard/sources";
import type { ToolDocument } from "../tools/documents.ts";
import type { Registry } from "../tools/registry.ts";

const MOST_NAMED_FILES = 5;

/** Whoever replaces a ZIP's tool with one .py has usually edited that file, and expects the others to stay. */
export async function requireNoFilesLost(
  { objects, limits }: Registry,
  { workspace, name, draft }: ToolDocument,
  newFilename: string,
): Promise<void> {
  const { filename = "", bundle } = draft;
  if (isArchive(newFilename) || !isArchive(filename)) return;
  const { files } = await readSource(filename, await objects.getBundle(workspace, bundle), limits, { onlyCode: true });
  if (files.size === 1) return;
  const named = [...files.keys().take(MOST_NAMED_FILES)].map((path) => path.slice(-100)).join(", ");
  const more = files.size > MOST_NAMED_FILES ? ` and ${files.size - MOST_NAMED_FILES} more` : "";
  const message = `${name} is a ZIP with ${named}${more}. One .py in its place would lose the other files. Upload a ZIP with all that the tool needs, even if that is one file.`;
  throw new ToolyardError("conflict", message, { param: "file" });
}
