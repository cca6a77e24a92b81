import type { Frame, FrameSocket } from "./frames.ts";
import type { Answer, Order } from "./messages.ts";

/** Gets each answer to one order, and undefined if the sandbox ends first. */
export type Handler = (answer: Frame<Answer> | undefined) => void;

type WithoutId<Message> = Message extends unknown ? Omit<Message, "id"> : never;

/** A sandbox's socket. It is read for the sandbox's whole life, and each answer goes to whoever gave its order. */
export class Link {
  readonly #frames: FrameSocket<Answer, Order>;
  readonly #handlers = new Map<number, Handler>();
  readonly #kill: () => void;
  #lastId = 0;
  #hasEnded = false;
  #isKilled = false;

  /** `onOther` gets what no handler waits for: what the guest begins by itself, and answers that come too late. */
  constructor(frames: FrameSocket<Answer, Order>, kill: () => void, onOther: (answer: Frame<Answer>) => void) {
    this.#frames = frames;
    this.#kill = kill;
    void this.#read(onOther);
  }

  get isOpen(): boolean {
    return !this.#frames.isClosed;
  }

  get lastId(): number {
    return this.#lastId;
  }

  newId(): number {
    return ++this.#lastId;
  }

  listen(id: number, handler: Handler): void {
    if (this.#hasEnded) queueMicrotask(() => handler(undefined));
    else this.#handlers.set(id, handler);
  }

  isListening(id: number): boolean {
    return this.#handlers.has(id);
  }

  forget(id: number): void {
    this.#handlers.delete(id);
  }

  send(order: Order, body?: Buffer): void {
    this.#frames.send(order, body);
  }

  /** For an order that has one answer. */
  ask(order: WithoutId<Order>): Promise<Answer | undefined> {
    const id = this.newId();
    this.send({ ...order, id });
    return new Promise((resolve) =>
      this.listen(id, (answer) => {
        this.forget(id);
        resolve(answer);
      }),
    );
  }

  /** Resolves once there is room for more, or the sandbox has ended. */
  drained(): Promise<void> {
    return this.#frames.drained();
  }

  /** Ends the sandbox, from outside. */
  destroy(): void {
    this.#frames.close();
    if (!this.#isKilled) this.#kill();
    this.#isKilled = true;
  }

  async #read(onOther: (answer: Frame<Answer>) => void): Promise<void> {
    try {
      for (let answer = await this.#frames.receive(); answer; answer = await this.#frames.receive()) {
        // The console's output goes on after the process that it is named for has ended.
        const handler = answer.type === "output" ? undefined : this.#handlers.get(answer.id);
        (handler ?? onOther)(answer);
      }
    } catch {
      // An answer that cannot be taken ends its own sandbox, and nothing else.
    } finally {
      this.#hasEnded = true;
      this.destroy();
      for (const handler of [...this.#handlers.values()]) handler(undefined);
      this.#handlers.clear();
    }
  }
}
