const [TAB, LINE_FEED, RETURN, SPACE] = [9, 10, 13, 32];

/** Walks a text line by line, and each line by columns, as Markdown counts them. It keeps nothing of earlier lines. */
export class Lines {
  readonly text: string;
  /** Counts from 1. */
  number = 0;
  /** Where the line's break is. */
  end = 0;
  /** Where the next line starts. */
  next = 0;
  /** The first character that is neither taken nor blank, and its column. */
  at = 0;
  atColumn = 0;
  /** How many columns have been taken. This may be in the middle of a tab. */
  column = 0;
  /** Where the blanks before `at` begin. */
  #blanksAt = 0;
  #blanksColumn = 0;
  readonly #margin: number;

  /** Up to `margin` blanks at the start of each line are passed over. */
  constructor(text: string, margin = 0) {
    this.text = text;
    this.#margin = margin;
  }

  /** Moves to the next line, if there is one. After a last line break there is an empty line. */
  advance(): boolean {
    const { text, next: start } = this;
    if (start > text.length) return false;
    let end = start;
    for (; end < text.length; end++) {
      const code = text.charCodeAt(end);
      if (code === LINE_FEED || code === RETURN) break;
    }
    this.number++;
    this.end = end;
    this.next = end + (text.charCodeAt(end) === RETURN && text.charCodeAt(end + 1) === LINE_FEED ? 2 : 1);
    this.at = start;
    while (this.at - start < this.#margin && isBlank(text.charCodeAt(this.at))) this.at++;
    this.atColumn = 0;
    this.take(0);
    return true;
  }

  /** Takes the indent and `length` characters of a marker. */
  take(length: number): void {
    this.at += length;
    this.atColumn += length;
    this.column = this.atColumn;
    this.#blanksAt = this.at;
    this.#blanksColumn = this.atColumn;
    for (; this.at < this.end && isBlank(this.code); this.at++) this.atColumn = columnAfter(this.code, this.atColumn);
  }

  get code(): number {
    return this.text.charCodeAt(this.at);
  }

  get indent(): number {
    return this.atColumn - this.column;
  }

  get isEmpty(): boolean {
    return this.at === this.end;
  }

  /** Where the run of the character at `at` ends. */
  endOfRun(): number {
    let end = this.at + 1;
    while (end < this.end && this.text.charCodeAt(end) === this.code) end++;
    return end;
  }

  /** Adds the rest of the line to `content`, without up to `indent` columns of blanks. */
  copyTo(content: Content, indent: number): void {
    const wanted = Math.min(this.column + indent, this.atColumn);
    let at = this.#blanksAt;
    let column = this.#blanksColumn;
    while (column < wanted) column = columnAfter(this.text.charCodeAt(at++), column);
    if (column > wanted) content.add(" ".repeat(column - wanted));
    const endsInLineFeed = this.text.charCodeAt(this.end) === LINE_FEED;
    content.addRange(at, endsInLineFeed ? this.next : this.end);
    if (!endsInLineFeed) content.add("\n");
  }
}

export function isBlank(code: number): boolean {
  return code === SPACE || code === TAB;
}

function columnAfter(blank: number, column: number): number {
  return blank === TAB ? column + 4 - (column % 4) : column + 1;
}

const PIECES_TO_JOIN = 4096;

/** Builds a string from ranges of a text. Millions of short lines take little more memory than their characters. */
export class Content {
  readonly #text: string;
  #joined = "";
  #pieces: string[] = [];
  /** The last range, which the next may continue. */
  #start = 0;
  #end = 0;

  constructor(text: string) {
    this.#text = text;
  }

  addRange(start: number, end: number): void {
    if (start !== this.#end) {
      this.#closeRange();
      this.#start = start;
    }
    this.#end = end;
  }

  add(piece: string): void {
    this.#closeRange();
    this.#push(piece);
  }

  toString(): string {
    this.#closeRange();
    return this.#joined + this.#pieces.join("");
  }

  #closeRange(): void {
    if (this.#end > this.#start) this.#push(this.#text.slice(this.#start, this.#end));
    this.#start = this.#end;
  }

  #push(piece: string): void {
    if (this.#pieces.push(piece) < PIECES_TO_JOIN) return;
    this.#joined += this.#pieces.join("");
    this.#pieces = [];
  }
}
