/**
 * Windows writes a ZIP's names in its own code page, without saying which. They are read as UTF-8 if they can be, and
 * else as code page 437, which is right only in the West. A tool whose names were misread would not find its files.
 */
import { isUtf8 } from "node:buffer";
import type { Archive } from "./archive.ts";

const gbk = new TextDecoder("gbk");
const WORD = /[A-Za-z\P{ASCII}]+/gu;
const NOT_ASCII = /\P{ASCII}/gu;
/** A word in capitals, or with at most the first, whose letters code page 437 has for Western languages. */
const WESTERN_WORD = /^(?:[A-ZÇÄÅÉÆÖÜÑ]+|[A-ZÇÄÅÉÆÖÜÑ]?[a-zß-ÿ]+)$/;

const wordsPastAscii = (text: string): string[] => (text.match(WORD) ?? []).filter((word) => word.match(NOT_ASCII));
const looksWestern = (word: string): boolean =>
  WESTERN_WORD.test(word) && word.replace(NOT_ASCII, "").length > word.length / 2;

/** The first path that was probably misread. A name that the tool's own code spells was read rightly. */
export function findMisreadName({ files, unmarkedNames }: Archive): string | undefined {
  if (unmarkedNames.size === 0) return undefined;
  const readings = [...unmarkedNames].flatMap(([path, raw]) => [path, gbk.decode(raw)]);
  const unspelt = new Set(readings.flatMap(wordsPastAscii));
  for (const [path, content] of files) {
    if (path.endsWith(".py")) for (const [word] of content.toString().matchAll(WORD)) unspelt.delete(word);
  }
  const isSpelt = (word: string): boolean => !unspelt.has(word);
  for (const [path, raw] of unmarkedNames) {
    const doubtful = wordsPastAscii(path).filter((word) => !isSpelt(word) && !looksWestern(word));
    // Some short names in GBK, such as 图片, happen to be valid UTF-8 too.
    if (doubtful.length > 0 && (!isUtf8(raw) || wordsPastAscii(gbk.decode(raw)).some(isSpelt))) return path;
  }
  return undefined;
}
