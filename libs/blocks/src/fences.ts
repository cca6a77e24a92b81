import MarkdownIt, { type StateBlock } from "markdown-it";

export interface Fence {
  /** What follows the opening marker. */
  info: string;
  marker: string;
  content: string;
  /** Counts from 1. */
  line: number;
  isClosed: boolean;
}

/** Quotes and lists nested deeper than this are prose. The parser's own limit would drop the rest of the message. */
const MAX_NESTING = 32;

const parser = new MarkdownIt("commonmark", { maxNesting: Number.POSITIVE_INFINITY });
parser.core.ruler.enableOnly(["normalize", "block"]);
// No HTML blocks: models put fences straight after lines such as <answer>, and an HTML block would swallow them.
parser.block.ruler.enableOnly(["code", "fence", "blockquote", "hr", "list", "heading", "paragraph"]);
parser.block.ruler.before("code", "bounds", keepBounds, { alt: ["blockquote"] });

/** Keeps only the fences' tokens: those of 16 MiB of prose would take gigabytes. */
parser.block.State = class extends parser.block.State {
  readonly #discarded = super.push("discarded", "", 0);

  override push(...token: Parameters<StateBlock["push"]>): ReturnType<StateBlock["push"]> {
    const [type, , nesting] = token;
    if (type === "fence") return super.push(...token);
    this.level += nesting;
    return this.#discarded;
  }
};

function keepBounds(state: StateBlock, line: number, endLine: number, isAskedIfQuoteEnds: boolean): boolean {
  // A quote ends at its first line without ">". No fence can continue there, and looking further is quadratic.
  if (isAskedIfQuoteEnds) return true;
  if (state.tokens.length > (state.env.stopAfter as number)) state.line = endLine;
  else if (state.level >= MAX_NESTING) state.line = line + 1;
  else return false;
  return true;
}

/** A message's first `limit` fences, by CommonMark's rules. */
export function findFences(message: string, limit: number): Fence[] {
  const text = `${dedent(message.replace(/^\uFEFF/, ""))}\n`;
  const fences = parser.parse(text, { stopAfter: limit }).filter((token) => token.type === "fence");
  return fences.map(({ info, markup, content, map }) => {
    const [start, end] = map ?? [0, 0];
    // Only a closed fence spans two lines more than its content.
    return { info, marker: markup, content, line: start + 1, isClosed: end - start === countLines(content) + 2 };
  });
}

/** Removes a margin that every line has, as in a triple-quoted string inside a function. */
function dedent(text: string): string {
  let margin = Number.POSITIVE_INFINITY;
  for (const [, indent = ""] of text.matchAll(/(?<![^\r\n])([ \t]*)[^ \t\r\n]/g)) {
    margin = Math.min(margin, indent.length);
    if (margin === 0) return text;
  }
  return Number.isFinite(margin) ? text.replace(new RegExp(`(?<![^\\r\\n])[ \\t]{1,${margin}}`, "g"), "") : text;
}

function countLines(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count++;
  return count;
}
