import { lstat, mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { dirname, extname, isAbsolute, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { codingOf } from "@toolyard/blocks/encoding";

const REASONS: Record<string, string> = {
  ENOENT: "there is no such file",
  EISDIR: "it is a folder",
  EACCES: "permission is denied",
};

/** `-` is stdin. */
export function readBytes(path: string): Promise<Buffer<ArrayBuffer>> {
  return (path === "-" ? buffer(process.stdin) : readFile(path)).catch((cause: NodeJS.ErrnoException) => {
    throw new Error(`Cannot read ${path}: ${REASONS[cause.code ?? ""] ?? cause.message}.`, { cause });
  });
}

/** Drops a byte-order mark, and refuses what it would have to garble. */
export async function readText(path: string): Promise<string> {
  return decode(await readBytes(path), path);
}

/** As `readText`, but a Python file that names its encoding is read in that one, as Python would. */
export async function readPython(path: string): Promise<string> {
  const bytes = await readBytes(path);
  const coding = codingOf(bytes.toString("latin1"));
  if (!coding || /^utf[-_]?8/i.test(coding)) return decode(bytes, path);
  const { default: iconv } = await import("iconv-lite");
  const text = iconv.encodingExists(coding) ? iconv.decode(bytes, coding) : "\uFFFD";
  if (!text.includes("\uFFFD")) return text;
  throw new Error(`${path} names the encoding ${coding}, in which it cannot be read. Save it as UTF-8.`);
}

function decode(bytes: Buffer, path: string): string {
  const encoding = bytes[0] === 0xff ? "utf-16le" : bytes[0] === 0xfe ? "utf-16be" : "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new Error(`${path === "-" ? "The standard input" : path} is not UTF-8 text.`, { cause });
  }
}

export function staysInside(name: string): boolean {
  return !isAbsolute(name) && !name.split(/[/\\]/).includes("..");
}

/**
 * Saves a file whose name is not to be trusted, never outside the folder nor through a link, and gives its path.
 * If the name is taken, the new file gets a number, unless it is to replace the old one.
 */
export async function saveInside(
  folder: string,
  name: string,
  content: string | Uint8Array | AsyncIterable<Uint8Array>,
  { replace = false } = {},
): Promise<string> {
  if (!staysInside(name)) throw new Error(`${name} would be outside ${folder}.`);
  await makeParents(folder, name);
  const wanted = join(folder, name);
  // It gets its name only when it is whole.
  const draft = join(dirname(wanted), `.toolyard-${crypto.randomUUID()}`);
  try {
    await writeFile(draft, content, { flag: "wx" });
    const path = replace ? wanted : await reserveName(wanted);
    await rename(draft, path);
    return path;
  } finally {
    await rm(draft, { force: true });
  }
}

async function makeParents(folder: string, name: string): Promise<void> {
  await mkdir(folder, { recursive: true });
  let parent = folder;
  for (const part of name.split("/").slice(0, -1)) {
    parent = join(parent, part);
    await mkdir(parent).catch(allowExisting);
    if (!(await lstat(parent)).isDirectory()) throw new Error(`${parent} is a link or a file, not a folder.`);
  }
}

async function reserveName(wanted: string): Promise<string> {
  // tar and its kin go by both parts of `.tar.gz`.
  const extension = /\.tar\.\w+$/i.exec(wanted)?.[0] ?? extname(wanted);
  const stem = wanted.slice(0, wanted.length - extension.length);
  for (let number = 1; ; number++) {
    const path = number === 1 ? wanted : `${stem}-${number}${extension}`;
    // `wx` also refuses a link, even one that points nowhere.
    if (await writeFile(path, "", { flag: "wx" }).then(() => true, allowExisting)) return path;
  }
}

function allowExisting(error: NodeJS.ErrnoException): undefined {
  if (error.code !== "EEXIST") throw error;
}
