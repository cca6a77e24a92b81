const FENCE = /```|~~~|# *execution *:/i;
/** What may turn into that with the next piece. */
const COMMENT_SO_FAR = /#[ a-z]{0,12}$/i;
const MAY_PRECEDE_FENCE = " \t\r\n`~";

/**
 * Passes a model's text on as it comes, up to its first fence or marker. What follows belongs to the answer only if none of it
 * runs: after a block that runs, models like to invent its output.
 */
export class Prose {
  readonly #say: (text: string) => void;
  #held = "";
  #isAtFence = false;

  constructor(say: (text: string) => void) {
    this.#say = say;
  }

  write(piece: string): void {
    this.#held += piece;
    if (this.#isAtFence) return;
    const fence = this.#held.search(FENCE);
    this.#isAtFence = fence >= 0;
    let end = this.#isAtFence ? fence : (COMMENT_SO_FAR.exec(this.#held)?.index ?? this.#held.length);
    while (end > 0 && MAY_PRECEDE_FENCE.includes(this.#held.charAt(end - 1))) end--;
    this.#say(this.#held.slice(0, end));
    this.#held = this.#held.slice(end);
  }

  /** For a text of which nothing ran. */
  finish(): void {
    this.#say(this.#held.trimEnd());
  }
}
