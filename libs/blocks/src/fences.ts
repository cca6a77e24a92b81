/**
 * Finds fences by CommonMark's rules, in one pass. Markdown libraries first build a table of all lines, which for a
 * large message takes seconds and fifty times its size. The tests compare this with one of them.
 *
 * There are no HTML blocks: models put fences straight after lines such as <answer>, and one would swallow them.
 */
import { Content, isBlank, Lines } from "./lines.ts";

export interface Fence {
  /** What follows the opening marker. */
  info: string;
  marker: string;
  content: string;
  /** Counts from 1. */
  line: number;
  isClosed: boolean;
}

/** Quotes and list items nested deeper than this are prose. */
const MAX_NESTING = 32;
/** A line that is indented this far is code without a fence, or more of a paragraph. */
const CODE_INDENT = 4;
/** Stands for a quote among the widths of the open list items. */
const QUOTE = 0;

const [BACKTICK, TILDE, GREATER, HASH, DASH, PLUS, STAR, UNDERSCORE, DOT, BRACKET, ZERO, NINE] = [
  ..."`~>#-+*_.)09",
].map((character) => character.charCodeAt(0));

/** A message's first `limit` fences. */
export function findFences(message: string, limit: number): Fence[] {
  const text = message.replace(/^\uFEFF/, "");
  const finder = new FenceFinder(new Lines(text, marginOf(text)));
  const fences: Fence[] = [];
  for (let fence = finder.next(); fence; fence = finder.next()) if (fences.push(fence) === limit) break;
  return fences;
}

/** The indent that every line has, as in a triple-quoted string inside a function. */
function marginOf(text: string): number {
  const lines = new Lines(text);
  let margin = Number.POSITIVE_INFINITY;
  for (let start = 0; margin > 0 && lines.advance(); start = lines.next)
    if (!lines.isEmpty) margin = Math.min(margin, lines.at - start);
  return margin;
}

class FenceFinder {
  readonly #lines: Lines;
  /** The open quotes and list items, outermost first. */
  readonly #containers: number[] = [];
  /** How many of them the line continues; undefined until a line has been begun. */
  #matched: number | undefined;
  #isInParagraph = false;
  /** The innermost container is an item with nothing in it yet, which an empty line ends. */
  #isItemEmpty = false;
  /** No thematic break starts before this place. Looking again for each item of a line would be quadratic. */
  #noBreakBefore = 0;

  constructor(lines: Lines) {
    this.#lines = lines;
  }

  next(): Fence | undefined {
    while (this.#matched !== undefined || this.#beginLine()) {
      const opensFence = this.#readBlocks();
      this.#matched = undefined;
      if (opensFence) return this.#readFence();
    }
    return undefined;
  }

  /** Moves to the next line, and past the markers and indents of the containers that it continues. */
  #beginLine(): boolean {
    const lines = this.#lines;
    if (!lines.advance()) return false;
    const containers = this.#containers;
    // A line with nothing on it continues every item around the innermost, however many there are.
    const isBare = lines.isEmpty && lines.indent === 0 && containers.length > 1;
    let matched = isBare && !containers.includes(QUOTE) ? containers.length - 1 : 0;
    for (; matched < containers.length; matched++) {
      const width = containers[matched] as number;
      if (width === QUOTE) {
        if (!this.#takeQuote()) break;
      } else if (lines.isEmpty ? this.#isItemEmpty && matched === containers.length - 1 : lines.indent < width) break;
      else lines.column = Math.min(lines.column + width, lines.atColumn);
    }
    this.#matched = matched;
    this.#isItemEmpty = false;
    return true;
  }

  /** Opens the containers that start on the line, and says whether a fence does. */
  #readBlocks(): boolean {
    const lines = this.#lines;
    const containers = this.#containers;
    let matched = this.#matched as number;
    // A quote ends at its first line without ">", even in the middle of a paragraph.
    if (matched < containers.length && containers.includes(QUOTE, matched)) this.#isInParagraph = false;
    while (!lines.isEmpty && lines.indent < CODE_INDENT && matched < MAX_NESTING) {
      const opensFence = this.#isAtFence();
      if (opensFence || this.#isAtHeading() || this.#isAtBreak()) {
        this.#keepContainers(matched);
        return opensFence;
      }
      const width = this.#takeQuote() ? QUOTE : this.#takeItem(this.#isInParagraph && matched === containers.length);
      if (width === undefined) break;
      this.#keepContainers(matched);
      matched = containers.push(width);
      this.#isItemEmpty = width !== QUOTE && lines.isEmpty;
    }
    // More of a paragraph need not be indented as its list item is.
    if (this.#isInParagraph && !lines.isEmpty) return false;
    this.#keepContainers(matched);
    this.#isInParagraph = !lines.isEmpty && lines.indent < CODE_INDENT;
    return false;
  }

  #keepContainers(count: number): void {
    while (this.#containers.length > count) this.#containers.pop();
    this.#isInParagraph = false;
  }

  #readFence(): Fence {
    const lines = this.#lines;
    const { text, indent, code, number: line } = lines;
    const marker = text.slice(lines.at, lines.endOfRun());
    const info = text.slice(lines.at + marker.length, lines.end);
    const content = new Content(text);
    let isClosed = false;
    while (!isClosed && this.#beginLine() && this.#matched === this.#containers.length) {
      this.#matched = undefined;
      isClosed = lines.code === code && lines.indent < CODE_INDENT && this.#isAtClosing(marker.length);
      if (!isClosed) lines.copyTo(content, indent);
    }
    return { info: withoutNul(info), marker, content: withoutNul(content.toString()), line, isClosed };
  }

  #isAtFence(): boolean {
    const lines = this.#lines;
    if (lines.code !== BACKTICK && lines.code !== TILDE) return false;
    const end = lines.endOfRun();
    return end - lines.at >= 3 && (lines.code === TILDE || !lines.text.slice(end, lines.end).includes("`"));
  }

  #isAtClosing(length: number): boolean {
    const lines = this.#lines;
    let at = lines.endOfRun();
    if (at - lines.at < length) return false;
    while (at < lines.end && isBlank(lines.text.charCodeAt(at))) at++;
    return at === lines.end;
  }

  #isAtHeading(): boolean {
    const lines = this.#lines;
    if (lines.code !== HASH) return false;
    const end = lines.endOfRun();
    return end - lines.at <= 6 && this.#endsMarker(end);
  }

  #isAtBreak(): boolean {
    const { text, code, at: start, end } = this.#lines;
    if ((code !== DASH && code !== STAR && code !== UNDERSCORE) || start < this.#noBreakBefore) return false;
    let marks = 0;
    for (let at = start; at < end; at++) {
      if (text.charCodeAt(at) === code) marks++;
      else if (!isBlank(text.charCodeAt(at))) {
        this.#noBreakBefore = at;
        return false;
      }
    }
    return marks >= 3;
  }

  #takeQuote(): boolean {
    const lines = this.#lines;
    if (lines.code !== GREATER || lines.indent >= CODE_INDENT) return false;
    lines.take(1);
    if (lines.indent > 0) lines.column++;
    return true;
  }

  /** Gives the indent that the item's further lines need, if one starts here. */
  #takeItem(interruptsParagraph: boolean): number | undefined {
    const lines = this.#lines;
    const { text, at, column } = lines;
    let end = at;
    while (end - at < 9 && isDigit(text.charCodeAt(end))) end++;
    const mark = text.charCodeAt(end);
    const isMarker = end > at ? mark === DOT || mark === BRACKET : mark === DASH || mark === PLUS || mark === STAR;
    if (!isMarker || !this.#endsMarker(end + 1)) return undefined;
    if (interruptsParagraph) {
      const isBare = /^[ \t]*$/.test(text.slice(end + 1, lines.end));
      if (isBare || (end > at && Number(text.slice(at, end)) !== 1)) return undefined;
    }
    lines.take(end + 1 - at);
    const width = lines.column - column + (lines.isEmpty || lines.indent > CODE_INDENT ? 1 : lines.indent);
    lines.column = Math.min(column + width, lines.atColumn);
    return width;
  }

  #endsMarker(at: number): boolean {
    return at === this.#lines.end || isBlank(this.#lines.text.charCodeAt(at));
  }
}

function isDigit(code: number): boolean {
  return code >= (ZERO as number) && code <= (NINE as number);
}

/** As CommonMark asks. */
function withoutNul(text: string): string {
  return text.replaceAll("\0", "\uFFFD");
}
