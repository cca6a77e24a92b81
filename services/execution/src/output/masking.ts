import { StringDecoder } from "node:string_decoder";
import { type Range, SecretPieces, SHORTEST_PIECE } from "./secret-pieces.ts";

export const MASK = "***";
export const JSON_STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const BLANKS = /\s+/g;
/** A URL's scheme and host, and a key file's first and last lines, also stand in text that holds no secret. */
const PUBLIC_PART =
  /-----[A-Z\d ]+-----|\b[a-z][a-z\d+.-]{0,30}:\/\/(?:[\w.-]+(?::\d+)?(?=[/?]|$))?|@[\w-]+\.[\w.-]+(?::\d+)?(?=[/?]|$)/;
/** Beside an ellipsis, even this little of a secret's start or end is known to be that. */
const SHORTEST_END = 4;
/** Files are searched for this much of a secret's start and end, which is what shortening keeps. */
const END_LENGTH_IN_FILES = 16;
/** Several times the longest spelling of the longest secret. */
const MAX_HELD_LENGTH = 1 << 20;

/**
 * Finds secrets in text, in each way that programs commonly write them out.
 * White space is ignored on both sides, so that a value is found even if it was wrapped or indented.
 */
export class Secrets {
  readonly values: readonly string[];
  /** What files are searched for. */
  readonly spellings: string[];
  readonly #needles: string[];
  readonly #pieces: SecretPieces;

  constructor(values: string[]) {
    this.values = values;
    const whole = distinct([...values, ...values.flatMap(partsOf)].flatMap(spellings));
    const cores = distinct(values.flatMap(coresOf));
    const ends = cores.flatMap((core) => [core.slice(0, END_LENGTH_IN_FILES), core.slice(-END_LENGTH_IN_FILES)]);
    this.spellings = distinct([...whole, ...ends]);
    this.#needles = distinct([...whole, ...values.flatMap(shortenings)].map(withoutBlanks));
    this.#pieces = new SecretPieces(distinct(cores.flatMap(spellings).map(withoutBlanks)));
  }

  get isEmpty(): boolean {
    return this.#needles.length === 0;
  }

  mask(text: string): string {
    return this.isEmpty ? text : this.split(text, false).masked;
  }

  /** Masks the strings, keys and numbers of JSON text, which stays valid. */
  maskJson(json: string): string {
    if (this.isEmpty) return json;
    return json.replace(JSON_STRING_OR_NUMBER, (token) => {
      const text: string = token.startsWith('"') ? JSON.parse(token) : token;
      const masked = this.mask(text);
      return masked === text ? token : JSON.stringify(text === token ? MASK : masked);
    });
  }

  /** Masks a text. If more may follow, an ending that could be the start of a secret is held back. */
  split(text: string, mayContinue: boolean): { masked: string; held: string } {
    const compact = withoutBlanks(text);
    const ranges = this.#find(compact);
    let holdFrom = mayContinue ? this.#unfinishedFrom(compact, text.endsWith("\n")) : compact.length;
    holdFrom = ranges.find(([start, end]) => start < holdFrom && end > holdFrom)?.[0] ?? holdFrom;
    if (ranges.length === 0 && holdFrom === compact.length) return { masked: text, held: "" };

    const inText = positionsIn(text);
    let masked = "";
    let copiedTo = 0;
    for (const [start, end] of ranges.filter(([start]) => start < holdFrom)) {
      masked += text.slice(copiedTo, inText(start)) + MASK;
      copiedTo = inText(end - 1) + 1;
    }
    const heldAt = inText(holdFrom);
    return { masked: masked + text.slice(copiedTo, heldAt), held: text.slice(heldAt) };
  }

  /** In order, with overlapping ones joined. */
  #find(compact: string): Range[] {
    const found = [...this.#pieces.find(compact)];
    for (const needle of this.#needles) {
      for (let at = compact.indexOf(needle); at >= 0; at = compact.indexOf(needle, at + 1)) {
        found.push([at, at + needle.length]);
      }
    }
    const joined: Range[] = [];
    for (const range of found.sort(([a], [b]) => a - b)) {
      const last = joined.at(-1);
      // The two ends of a shortened secret are one secret.
      const isOtherEnd =
        last &&
        range[0] <= last[1] + 3 &&
        compact.slice(last[1] - 3, last[1] + 3).includes("...") &&
        /^\.*$/.test(compact.slice(last[1], range[0]));
      if (last && (range[0] < last[1] || isOtherEnd)) last[1] = Math.max(last[1], range[1]);
      else joined.push(range);
    }
    return joined;
  }

  #unfinishedFrom(compact: string, isAtLineEnd: boolean): number {
    // Nearly any character could begin a piece, and a finished line should not wait for the next because of that.
    let earliest = this.#pieces.unfinishedFrom(compact, isAtLineEnd ? SHORTEST_END : 1);
    for (const needle of this.#needles) {
      const first = needle.charAt(0);
      let at = compact.indexOf(first, Math.max(0, compact.length - needle.length + 1));
      while (at >= 0 && at < earliest && !needle.startsWith(compact.slice(at))) at = compact.indexOf(first, at + 1);
      if (at >= 0) earliest = Math.min(earliest, at);
    }
    return earliest;
  }
}

/** Masks output that comes in pieces, which may end anywhere, also inside a secret or a character. */
export class StreamMasker {
  readonly #secrets: Secrets;
  readonly #decoder = new StringDecoder();
  #held = "";

  constructor(secrets: Secrets) {
    this.#secrets = secrets;
  }

  write(bytes: Buffer): Buffer {
    const text = this.#held + this.#decoder.write(bytes);
    const { masked, held } = this.#secrets.split(text, this.#held.length < MAX_HELD_LENGTH);
    this.#held = held;
    return Buffer.from(masked);
  }

  flush(): Buffer {
    const rest = this.#secrets.mask(this.#held + this.#decoder.end());
    this.#held = "";
    return Buffer.from(rest);
  }
}

/** Maps positions in the text without its white space to positions in the text. They must be asked for in order. */
function positionsIn(text: string): (position: number) => number {
  const blanks = text.matchAll(BLANKS);
  let next = blanks.next().value;
  let skipped = 0;
  return (position) => {
    for (; next && next.index <= position + skipped; next = blanks.next().value) skipped += next[0].length;
    return position + skipped;
  };
}

/** As it is; as Python's `repr`, `ascii` and `bytes` show it; as JSON; in a URL; and in base 64. */
function spellings(value: string): string[] {
  const latin1 = Buffer.from(value).toString("latin1");
  const json = JSON.stringify(value).slice(1, -1);
  const inUrl = encodeURIComponent(value).replace(/[!'()*]/g, (character) => `%${hex(character, 2).toUpperCase()}`);
  const reprs = [repr(value, /[\\\p{C}]|(?! )\p{Z}/gu), repr(value, /[^ -[\]-~]/gu), repr(latin1, /[^ -[\]-~]/g)];
  return [
    value,
    ...reprs.flatMap((shown) => [shown, shown.replaceAll("'", "\\'")]),
    json,
    json.replace(/[^ -~]/g, (unit) => `\\u${hex(unit, 4)}`),
    ...[inUrl, inUrl.replaceAll("%20", "+"), inUrl.replaceAll("%2F", "/")],
    // JavaScript leaves other characters unescaped than Python does.
    encodeURIComponent(value),
    String(new URLSearchParams({ "": value })).slice(1),
    ...[0, 1, 2].flatMap((offset) => inBase64(value, offset)),
  ];
}

/** The digits that depend on the value alone, when it starts this many bytes into a group of three. */
function inBase64(value: string, offset: number): string[] {
  const bytes = Buffer.concat([Buffer.alloc(offset), Buffer.from(value)]);
  const digits = bytes.toString("base64").slice(Math.ceil((offset * 4) / 3), Math.floor((bytes.length * 4) / 3));
  return digits.length < 8 ? [] : [digits];
}

/** The lines of a key file, and the strings of a JSON one. */
function partsOf(value: string): string[] {
  const strings = /^\s*\{/.test(value) ? value.matchAll(/:\s*"((?:[^"\\]|\\.)*)"/g).map(([, text = ""]) => text) : [];
  const parts = [value, ...strings].flatMap((text) => text.split(/\n|\\n/));
  return parts.filter((part) => part.trim().length >= SHORTEST_PIECE);
}

/** The stretches of a value that say something about the secret wherever they stand. */
function coresOf(value: string): string[] {
  // The names in a JSON secret are not secret. Its values are among its parts.
  const parts = partsOf(value).filter((part) => !/^\s*\{/.test(value) || !part.includes('"'));
  const cores = parts.flatMap((part) => part.toWellFormed().split(PUBLIC_PART)).map((core) => core.trim());
  return cores.filter((core) => core.length >= SHORTEST_PIECE);
}

/** A long value's ends, as Pydantic and reprlib leave them around three dots, where they are too short to be pieces. */
function shortenings(value: string): string[] {
  if (value.length < SHORTEST_PIECE) return [];
  const lengths = Array.from({ length: SHORTEST_PIECE - SHORTEST_END + 1 }, (_, index) => SHORTEST_END + index);
  const head = PUBLIC_PART.exec(value)?.index === 0 ? [] : lengths.map((length) => `${value.slice(0, length)}...`);
  return [...head, ...lengths.map((length) => `...${value.slice(-length)}`)];
}

function distinct(texts: string[]): string[] {
  return [...new Set(texts)].filter(Boolean);
}

function withoutBlanks(text: string): string {
  return text.replace(BLANKS, "");
}

function repr(value: string, escaped: RegExp): string {
  const named: Record<string, string> = { "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t" };
  return value.replace(escaped, (character) => {
    const point = character.codePointAt(0) ?? 0;
    const [letter, digits] = point < 0x100 ? ["x", 2] : point < 0x10000 ? ["u", 4] : ["U", 8];
    return named[character] ?? `\\${letter}${hex(character, digits)}`;
  });
}

function hex(character: string, digits: number): string {
  return (character.codePointAt(0) ?? 0).toString(16).padStart(digits, "0");
}
