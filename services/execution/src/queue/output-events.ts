import { type Bus, type OutputEvent, SCHEMA_VERSION } from "@toolyard/jobs";

const GATHER_MS = 10;
/** Even if JSON escapes every character, this fits a NATS message. */
const MAX_EVENT_LENGTH = 64 * 1024;

/** Publishes output as it is written. What is unsent at the end needs no event: the result has it. */
export class OutputEvents implements Disposable {
  readonly #publish: (sequence: number, text: string) => void;
  #unsent = "";
  #sequence = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(bus: Bus, subject: string, id: string, attempt: number) {
    this.#publish = (sequence, text) =>
      bus.publish(subject, { v: SCHEMA_VERSION, id, attempt, sequence, text } satisfies OutputEvent);
  }

  add(text: string): void {
    this.#unsent += text;
    this.#timer ??= setTimeout(() => this.#flush(), GATHER_MS);
  }

  #flush(): void {
    this.#timer = undefined;
    while (this.#unsent) {
      const splitsPair = (this.#unsent.codePointAt(MAX_EVENT_LENGTH - 1) ?? 0) > 0xffff;
      const length = MAX_EVENT_LENGTH - (splitsPair ? 1 : 0);
      this.#publish(this.#sequence++, this.#unsent.slice(0, length));
      this.#unsent = this.#unsent.slice(length);
    }
  }

  [Symbol.dispose](): void {
    clearTimeout(this.#timer);
  }
}
