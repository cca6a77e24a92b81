export type Range = [start: number, end: number];

/** A shorter piece of a secret, such as a closing brace, says nothing and is everywhere. */
export const SHORTEST_PIECE = 12;
const ANCHOR_LENGTH = 6;
/** Every piece has a whole anchor at a multiple of this, so the positions between need no look. */
const STRIDE = SHORTEST_PIECE - ANCHOR_LENGTH + 1;

/** Finds any long piece of some texts, as is left when a program shortens a secret. */
export class SecretPieces {
  readonly #texts: string[];
  readonly #pieces = new Set<string>();
  readonly #anchors = new Set<string>();

  constructor(texts: string[]) {
    this.#texts = texts.filter((text) => text.length >= SHORTEST_PIECE);
    for (const text of this.#texts) {
      for (let at = 0; at + ANCHOR_LENGTH <= text.length; at++) {
        this.#anchors.add(text.slice(at, at + ANCHOR_LENGTH));
        if (at + SHORTEST_PIECE <= text.length) this.#pieces.add(text.slice(at, at + SHORTEST_PIECE));
      }
    }
  }

  /** The ranges overlap where a piece is longer than the shortest. */
  *find(text: string): Generator<Range> {
    if (this.#texts.length === 0) return;
    for (let anchor = 0; anchor + ANCHOR_LENGTH <= text.length; anchor += STRIDE) {
      if (!this.#anchors.has(text.slice(anchor, anchor + ANCHOR_LENGTH))) continue;
      for (let at = Math.max(anchor - STRIDE + 1, 0); at <= anchor; at++) {
        if (this.#pieces.has(text.slice(at, at + SHORTEST_PIECE))) yield [at, at + SHORTEST_PIECE];
      }
    }
  }

  /** Where the ending begins that more text could make a piece of, if that ending has at least this length. */
  unfinishedFrom(text: string, shortestEnding: number): number {
    for (let length = Math.min(SHORTEST_PIECE - 1, text.length); length >= shortestEnding; length--) {
      const ending = text.slice(-length);
      if (this.#texts.some((whole) => whole.includes(ending))) return text.length - length;
    }
    return text.length;
  }
}
