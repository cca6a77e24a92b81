import { ToolyardError } from "@toolyard/errors";
import { countSetting, MiB, type SettingsOf } from "@toolyard/settings";
import { type Archive, readArchive } from "./archive.ts";
import { findMisreadName } from "./misread-names.ts";
import { stemOf } from "./names.ts";

export const sourceLimits = {
  TOOLYARD_MAX_TOOL_UPLOAD_BYTES: countSetting(20 * MiB, "A general tool's .py or .zip"),
  TOOLYARD_MAX_ZIP_BYTES: countSetting(200 * MiB, "A ZIP's contents, unpacked"),
  TOOLYARD_MAX_ZIP_ENTRIES: countSetting(10_000, "A ZIP's entries"),
};
export type SourceLimits = SettingsOf<typeof sourceLimits>;

/** The files of an upload. */
export interface Source extends Archive {
  /** The folder that holds everything, with its slash, if a folder was zipped rather than its files; else empty. */
  wrapper: string;
}

export function isArchive(filename: string): boolean {
  return /\.zip$/i.test(filename);
}

/** The bytes stay as they are: Python itself reads byte-order marks, line ends and coding lines. */
export async function readSource(
  filename: string,
  content: Buffer,
  limits: SourceLimits,
  options: { onlyCode?: boolean } = {},
): Promise<Source> {
  if (/\.py$/i.test(filename)) {
    const module = stemOf(filename)
      .normalize()
      .replace(/^(?=\d)|^$|[^\p{L}\p{N}_]/gu, "_");
    return { files: new Map([[`${module}.py`, content]]), unmarkedNames: new Map(), wrapper: "" };
  }
  if (!isArchive(filename)) {
    throw new ToolyardError("validation_failed", `A tool is a .py or a .zip file, and this is "${filename}".`, {
      param: "file",
    });
  }
  const { files, unmarkedNames } = await readArchive(
    content,
    {
      bytes: limits.TOOLYARD_MAX_ZIP_BYTES,
      entries: limits.TOOLYARD_MAX_ZIP_ENTRIES,
    },
    options,
  );
  const [first] = files.keys();
  if (first === undefined) throw new ToolyardError("validation_failed", "The ZIP is empty.", { param: "file" });
  const folder = first.slice(0, first.indexOf("/") + 1);
  return { files, unmarkedNames, wrapper: files.keys().every((path) => path.startsWith(folder)) ? folder : "" };
}

/**
 * Checks a new upload, and gives its files without their bytes, which would be held for as long as it is built.
 * What is stored already is read without the check of names, so that it goes on opening.
 */
export async function readUploadedSource(filename: string, content: Buffer, limits: SourceLimits): Promise<Source> {
  const source = await readSource(filename, content, limits, { onlyCode: true });
  const misread = findMisreadName(source);
  if (misread === undefined)
    return { ...source, files: new Map(source.files.keys().map((path) => [path, Buffer.alloc(0)])) };
  const message = `The ZIP does not state the encoding of its file names, which seem to be in a Windows code page such as cp850, GBK or cp932: one reads as "${misread.slice(-100)}". Make it again with names in UTF-8, as "python -m zipfile -c tool.zip FOLDER" does.`;
  throw new ToolyardError("validation_failed", message, { param: "file" });
}

/** The folders that go on Python's path. The wrapper is one of them, unless the code takes it for a package. */
export function importRoots({ files, wrapper }: Source): string[] {
  const throughWrapper = [`from ${wrapper.slice(0, -1)}.`, `import ${wrapper.slice(0, -1)}.`];
  const isPackage = (): boolean =>
    files.has(`${wrapper}__init__.py`) ||
    files.entries().some(([path, code]) => path.endsWith(".py") && throughWrapper.some((it) => code.includes(it)));
  return wrapper && !isPackage() ? [wrapper, ""] : [""];
}

/** Files by their path, and folders with a slash at the end, in the archive's order. */
export function topLevelEntries({ files, wrapper }: Source): string[] {
  return [...new Set(files.keys().map((path) => wrapper + path.slice(wrapper.length).replace(/\/.*/s, "/")))];
}
