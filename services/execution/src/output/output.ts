import { StringDecoder } from "node:string_decoder";
import { formatBytes } from "@toolyard/settings";
import { type Secrets, StreamMasker } from "./masking.ts";

const NEWLINE = 0x0a;
/** The share of the limit that goes to the end of the output. That part is not streamed as it is written. */
const TAIL_SHARE = 1 / 16;

/** A job's output as text, within a limit: whole if it fits, otherwise its head and tail around a note. */
export class Output {
  readonly #decoder = new StringDecoder();
  readonly #limitBytes: number;
  readonly #tailBytes: number;
  readonly #onText: (text: string) => void;
  readonly #tail: Buffer[] = [];
  #masker: StreamMasker | undefined;
  #head = "";
  #headRoom: number;
  #tailLength = 0;
  #droppedBytes = 0;
  #isAtLineStart = true;

  /** `onText` gets the head as it is written. It is always the start of the final text. */
  constructor(limitBytes: number, onText: (text: string) => void) {
    this.#limitBytes = limitBytes;
    this.#tailBytes = Math.floor(limitBytes * TAIL_SHARE);
    this.#headRoom = limitBytes - this.#tailBytes;
    this.#onText = onText;
  }

  get isPastLimit(): boolean {
    return this.#droppedBytes + this.#tailLength > this.#tailBytes;
  }

  /** How much of the limit has been used. */
  get keptBytes(): number {
    return this.#limitBytes - this.#headRoom - Math.max(this.#tailBytes - this.#tailLength, 0);
  }

  /** From now on, these become `***`. */
  hide(secrets: Secrets): void {
    this.#masker = secrets.isEmpty ? undefined : new StreamMasker(secrets);
  }

  write(bytes: Buffer): void {
    this.#append(this.#masker?.write(bytes) ?? bytes);
  }

  #flush(): void {
    if (this.#masker) this.#append(this.#masker.flush());
  }

  #append(bytes: Buffer): void {
    if (bytes.length === 0) return;
    this.#isAtLineStart = bytes.at(-1) === NEWLINE;
    const forHead = bytes.subarray(0, this.#headRoom);
    this.#headRoom -= forHead.length;
    const text = this.#decoder.write(forHead);
    if (text) {
      this.#head += text;
      this.#onText(text);
    }
    if (forHead.length < bytes.length) this.#keepInTail(bytes.subarray(forHead.length));
  }

  /** Toolyard's own words, on a line of their own. */
  note(text: string): void {
    this.#flush();
    this.write(Buffer.from(`${this.#isAtLineStart ? "" : "\n"}${text}\n`));
    this.#flush();
  }

  #keepInTail(bytes: Buffer): void {
    this.#tail.push(bytes);
    this.#tailLength += bytes.length;
    if (this.#tailLength <= 2 * this.#tailBytes) return;
    const kept = Buffer.concat(this.#tail.splice(0)).subarray(this.#tailLength - this.#tailBytes);
    this.#droppedBytes += this.#tailLength - kept.length;
    this.#tail.push(kept);
    this.#tailLength = kept.length;
  }

  finish(): string {
    this.#flush();
    const tail = Buffer.concat(this.#tail);
    if (!this.isPastLimit) return this.#head + this.#decoder.end(tail);
    let start = tail.length - this.#tailBytes;
    // The cut may fall inside a character, which has at most three continuation bytes.
    for (let skipped = 0; skipped < 3 && (tail[start] ?? 0) >> 6 === 0b10; skipped++) start++;
    const note = `[${this.#droppedBytes + start} bytes of output left out: the limit is ${formatBytes(this.#limitBytes)}]`;
    return `${this.#head}${this.#head.endsWith("\n") ? "" : "\n"}${note}\n${tail.subarray(start)}`;
  }
}
