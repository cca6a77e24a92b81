import { StringDecoder } from "node:string_decoder";

const MASK = "***";
const JSON_STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const BLANKS = /\s+/g;
/** A shorter part of a secret, such as a closing brace, says nothing and is everywhere. */
const SHORTEST_PART = 12;
/** Several times the longest spelling of the longest secret. */
const MAX_HELD_LENGTH = 1 << 20;

type Range = [start: number, end: number];

/**
 * Finds secrets in text, in each way that programs commonly write them out.
 * White space is ignored on both sides, so that a value is found even if it was wrapped or indented.
 */
export class Secrets {
  readonly values: readonly string[];
  readonly spellings: string[];
  readonly #needles: string[];

  constructor(values: string[]) {
    this.values = values;
    this.spellings = [...new Set([...values, ...values.flatMap(partsOf)].flatMap(spellings))].filter(Boolean);
    const needles = this.spellings.map((spelling) => spelling.replace(BLANKS, ""));
    this.#needles = [...new Set(needles)].filter(Boolean);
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
    const compact = text.replace(BLANKS, "");
    const ranges = this.#find(compact);
    let holdFrom = mayContinue ? this.#unfinishedFrom(compact) : compact.length;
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
    const found: Range[] = [];
    for (const needle of this.#needles) {
      for (let at = compact.indexOf(needle); at >= 0; at = compact.indexOf(needle, at + 1)) {
        found.push([at, at + needle.length]);
      }
    }
    const joined: Range[] = [];
    for (const range of found.sort(([a], [b]) => a - b)) {
      const last = joined.at(-1);
      if (last && range[0] < last[1]) last[1] = Math.max(last[1], range[1]);
      else joined.push(range);
    }
    return joined;
  }

  #unfinishedFrom(compact: string): number {
    let earliest = compact.length;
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
    // Pydantic's errors show a long value so.
    ...reprs.filter((shown) => shown.length > 48).map((shown) => `${shown.slice(0, 24)}...${shown.slice(-23)}`),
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
  return parts.filter((part) => part.trim().length >= SHORTEST_PART);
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
