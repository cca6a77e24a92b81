import type { Socket } from "node:net";
import { type Duplex, duplexPair } from "node:stream";
import type { Frame } from "./frames.ts";
import type { Link } from "./link.ts";
import type { Answer } from "./messages.ts";

type Event = "opened" | "data" | "taken" | "end" | "closed";

/** Joins one of the guest's streams (see its streams.py) to a stream of the host's, its peer. */
export class Bridge {
  readonly #link: Link;
  readonly #id: number;
  readonly #peer = Promise.withResolvers<Duplex | undefined>();
  readonly #closing = new AbortController();
  readonly #beforeWrite: (() => Promise<void> | undefined) | undefined;
  #isWriting = false;
  #hasGuestEnded = false;

  /** The peer may come later. Each chunk for it waits for `beforeWrite`. */
  constructor(link: Link, id: number, beforeWrite?: () => Promise<void> | undefined) {
    this.#link = link;
    this.#id = id;
    this.#beforeWrite = beforeWrite;
    link.listen(id, (answer) => void this.#take(answer).catch(() => this.fail()));
  }

  /** Gives a stream whose other end is the guest's. */
  static open(link: Link, id: number): Duplex {
    const [outer, inner] = duplexPair();
    const bridge = new Bridge(link, id);
    bridge.attach(inner, () => {
      // What has arrived can still be read. Writes from now on are dropped, as if they had been on their way.
      inner.removeAllListeners("data").resume();
      if (bridge.#hasGuestEnded) outer.end();
      else outer.destroy();
    });
    // A write that comes just after the process has ended is no reason to crash.
    outer.on("error", () => {}).on("close", () => bridge.fail());
    return outer;
  }

  get closed(): AbortSignal {
    return this.#closing.signal;
  }

  attach(peer: Duplex, close = (): void => this.#closeSocket(peer)): void {
    let isDelivered = Promise.resolve();
    peer.on("error", () => void isDelivered.then(() => this.fail()));
    peer.on("data", (chunk: Buffer) => {
      peer.pause();
      this.#link.send({ type: "stream", id: this.#id, event: "data" }, chunk);
      isDelivered = new Promise((resolve) => peer.once("taken", resolve));
    });
    // A paused stream can end, and its last chunk must arrive first.
    peer.on("end", () => void isDelivered.then(() => this.tell("end")));
    if (this.closed.aborted) close();
    this.closed.addEventListener("abort", close);
    this.#peer.resolve(peer);
  }

  tell(event: Event, error?: string): void {
    if (!this.closed.aborted) this.#link.send({ type: "stream", id: this.#id, event, error });
  }

  /** Takes the name of an errno, which a process gets if it is still waiting to connect. */
  fail(error = "ECONNRESET"): void {
    this.tell("closed", error);
    this.#close();
  }

  async #take(answer: Frame<Answer> | undefined): Promise<void> {
    if (answer?.type !== "stream") return this.#close();
    const { event, body } = answer;
    if (event === "data" && this.#isWriting) throw new Error("the sandbox did not wait for its turn");
    this.#isWriting ||= event === "data";
    // A peer that is still being dialled is no longer wanted.
    if (event === "closed") queueMicrotask(() => this.#close());
    const peer = await this.#peer.promise;
    if (!peer || this.closed.aborted) return;
    if (event === "taken") peer.resume().emit("taken");
    if (event === "end") {
      this.#hasGuestEnded = true;
      peer.end();
    }
    if (event !== "data") return;
    await this.#beforeWrite?.();
    peer.write(body, () => {
      this.#isWriting = false;
      this.tell("taken");
    });
  }

  #closeSocket(peer: Duplex & Partial<Pick<Socket, "resetAndDestroy">>): void {
    // A server must not take a stream that was cut short for a whole one.
    if (this.#isWriting && peer.resetAndDestroy && !peer.destroyed) peer.resetAndDestroy();
    else peer.destroy();
  }

  #close(): void {
    this.#link.forget(this.#id);
    this.#peer.resolve(undefined);
    this.#closing.abort();
  }
}
