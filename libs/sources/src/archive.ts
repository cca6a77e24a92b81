import { isAscii, isUtf8 } from "node:buffer";
import { posix } from "node:path";
import { crc32 } from "node:zlib";
import { ToolyardError } from "@toolyard/errors";
import { formatBytes } from "@toolyard/settings";
import { type Entry, fromBufferPromise, getFileNameLowLevel } from "yauzl";

export interface ArchiveLimits {
  bytes: number;
  entries: number;
}

/** What Finder, Windows, git and Python leave in a folder. */
const LITTER = /(?:^|\/)(?:__MACOSX|__pycache__|\.git|\.DS_Store|Thumbs\.db|desktop\.ini|\._[^/]*)(?:\/|$)/;
const MAX_ENTRIES_TO_ADD_UP = 1000;
const UTF8_FLAG = 0x800;
const UNICODE_PATH_FIELD = 0x7075;
const [FILE_TYPE, SYMBOLIC_LINK] = [0o170000, 0o120000];

export interface Archive {
  /** By path. */
  files: Map<string, Buffer>;
  /** The stored bytes of each path that is not ASCII and whose encoding the ZIP does not state. */
  unmarkedNames: Map<string, Buffer>;
}

/**
 * Every entry is checked before any is unpacked, so a bad archive is refused at once.
 * With `onlyCode`, files other than .py are checked but given as empty.
 */
export async function readArchive(content: Buffer, limits: ArchiveLimits, { onlyCode = false } = {}): Promise<Archive> {
  try {
    const zip = await fromBufferPromise(content, { decodeStrings: false });
    if (zip.entryCount > limits.entries) {
      throw new ToolyardError("too_large", `The ZIP has more than the limit of ${limits.entries} entries.`);
    }
    const entries = new Map<string, Entry>();
    let bytes = 0;
    for await (const entry of zip.eachEntry()) {
      const path = pathOf(entry);
      if (path.endsWith("/") || LITTER.test(path)) continue;
      if (entries.has(path)) refuse(`has two entries named ${path}`);
      entries.set(path, entry);
      bytes += entry.uncompressedSize;
    }
    if (bytes > limits.bytes) {
      throw new ToolyardError("too_large", `The ZIP unpacks to more than the limit of ${formatBytes(limits.bytes)}.`);
    }
    const files = new Map<string, Buffer>();
    const unmarkedNames = new Map<string, Buffer>();
    for (const [path, entry] of entries) {
      if (entries.has(posix.dirname(path))) refuse(`has a file and a folder named ${posix.dirname(path)}`);
      // yauzl refuses an entry that is not of its stated size, but leaves the checksum to its caller.
      const file = Buffer.allocUnsafeSlow(onlyCode && !path.endsWith(".py") ? 0 : entry.uncompressedSize);
      let [filled, checksum] = [0, 0];
      for await (const chunk of await zip.openReadStreamPromise(entry)) {
        filled += chunk.copy(file, filled);
        checksum = crc32(chunk, checksum);
      }
      if (checksum !== entry.crc32) refuse(`is damaged at ${path}`);
      files.set(path, file);
      if (!statesEncoding(entry) && !isAscii(rawName(entry))) unmarkedNames.set(path, rawName(entry));
    }
    return { files, unmarkedNames };
  } catch (error) {
    if (error instanceof ToolyardError) throw error;
    refuse(`cannot be read (${(error as Error).message})`);
  }
}

const rawName = (entry: Entry): Buffer => entry.fileName as unknown as Buffer;

function statesEncoding({ generalPurposeBitFlag, extraFields }: Entry): boolean {
  return (generalPurposeBitFlag & UTF8_FLAG) !== 0 || extraFields.some(({ id }) => id === UNICODE_PATH_FIELD);
}

/** What a ZIP says that it unpacks to. Gives 0 for any other file, which `readArchive` refuses with the reason. */
export async function unpackedBytes(content: Buffer): Promise<number> {
  try {
    const zip = await fromBufferPromise(content, { decodeStrings: false });
    // Reading a very long directory would cost more than assuming the worst.
    if (zip.entryCount > MAX_ENTRIES_TO_ADD_UP) return Number.POSITIVE_INFINITY;
    let bytes = 0;
    for await (const entry of zip.eachEntry()) bytes += entry.uncompressedSize;
    return bytes;
  } catch {
    return 0;
  }
}

function pathOf(entry: Entry): string {
  const raw = rawName(entry);
  // Finder writes UTF-8 without saying so, and with accents apart from their letters.
  const flags = entry.generalPurposeBitFlag | (isUtf8(raw) ? UTF8_FLAG : 0);
  const name = getFileNameLowLevel(flags, raw, entry.extraFields, false).normalize();
  if (/^(?:\/|[A-Za-z]:)|(?:^|\/)\.\.(?:\/|$)|\0/.test(name)) refuse(`has an entry that leaves its folder: ${name}`);
  if (LITTER.test(name)) return name;
  if (entry.isEncrypted()) refuse("is encrypted; make it again without a password");
  if (((entry.externalFileAttributes >>> 16) & FILE_TYPE) === SYMBOLIC_LINK) refuse(`has a link: ${name}`);
  return posix.normalize(name);
}

function refuse(fault: string): never {
  throw new ToolyardError("validation_failed", `The ZIP ${fault}.`, { param: "file" });
}
