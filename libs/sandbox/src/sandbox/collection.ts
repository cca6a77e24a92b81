import { KiB, MiB } from "@toolyard/settings";
import { FOLDER_ENTRIES } from "../policy.ts";
import type { Frame } from "../protocol/frames.ts";
import type { Link } from "../protocol/link.ts";
import type { Answer, LeftOut, Order } from "../protocol/messages.ts";

export type { LeftOut };

export interface Selection {
  /**
   * - `changed_files`: the regular files of the working folder that differ from what was uploaded.
   * - `changes`: its folders and links too. The next collection counts from this one.
   * - `everything` that it holds, or one `{ file }` from anywhere in the sandbox.
   */
  what: "changed_files" | "changes" | "everything" | { file: string };
  /** Also names the entries that are gone. They come first, and do not count as files. */
  namesRemovals?: boolean | undefined;
  maxFiles: number;
  maxFileBytes: number;
  maxTotalBytes: number;
  /** Files that hold one of these are left out. */
  secrets?: string[] | undefined;
}

export type Entry = Omit<Extract<Answer, { type: "entry" }>, "type" | "id">;

/** It must read the content to its end before it resolves, or not at all. */
export type OnEntry = (entry: Entry, content: AsyncIterable<Buffer>) => Promise<void> | void;

export type Collected = { kind: "whole"; leftOut: LeftOut[] } | { kind: "broken"; reason: string };

/** The guest pauses after a part of 1 MiB, in which each frame counts for this much besides its body. */
const FRAME_BYTES = KiB;
const MAX_WAITING_BYTES = 2 * MiB;
const SILENCE_MS = 30_000;

/** Entries on their way out of a sandbox. They come only as fast as they are read, and none is taken on trust. */
export class Collection implements Disposable {
  readonly #link: Link;
  readonly #id: number;
  readonly #limits: Omit<Selection, "what">;
  readonly #waiting: Frame<Answer>[] = [];
  #waitingBytes = 0;
  #hasEnded = false;
  #wake: (() => void) | undefined;

  constructor(link: Link, limits: Omit<Selection, "what">, orderWith: (id: number) => Order) {
    this.#link = link;
    this.#id = link.newId();
    this.#limits = limits;
    link.listen(this.#id, (answer) => {
      this.#hasEnded = !answer || answer.type === "collected" || answer.type === "failed";
      if (this.#hasEnded) link.forget(this.#id);
      if (answer) this.#waiting.push(answer);
      this.#waitingBytes += FRAME_BYTES + (answer?.body.length ?? 0);
      if (this.#waitingBytes > MAX_WAITING_BYTES) link.destroy();
      this.#wake?.();
    });
    link.send(orderWith(this.#id));
  }

  /** If it is broken, the last entry's content may have been cut short. */
  async read(onEntry: OnEntry): Promise<Collected> {
    const { maxFiles, maxFileBytes, maxTotalBytes, namesRemovals } = this.#limits;
    const next = (): Promise<Frame<Answer> | undefined> => this.#next();
    let frame = await next();
    let totalBytes = 0;
    async function* content(): AsyncGenerator<Buffer> {
      let bytes = 0;
      for (frame = await next(); frame?.type === "content"; frame = await next()) {
        bytes += frame.body.length;
        totalBytes += frame.body.length;
        if (bytes > maxFileBytes || totalBytes > maxTotalBytes) return;
        yield frame.body;
      }
    }
    const left = { files: Math.min(maxFiles, FOLDER_ENTRIES), removals: namesRemovals ? FOLDER_ENTRIES : 0 };
    while (frame?.type === "entry" && left[frame.kind === "removed" ? "removals" : "files"]-- > 0) {
      const [entry, chunks] = [frame, content()];
      const { path, kind, target, executable, bytes } = entry;
      await onEntry({ path, kind, target, executable, bytes }, chunks);
      if (frame === entry) for await (const _ of chunks);
    }
    if (frame?.type === "collected") return { kind: "whole", leftOut: frame.left_out };
    if (frame?.type === "failed") return { kind: "broken", reason: frame.reason };
    return { kind: "broken", reason: frame ? "The sandbox broke a limit" : "The sandbox has ended" };
  }

  async #next(): Promise<Frame<Answer> | undefined> {
    for (;;) {
      const frame = this.#waiting.shift();
      if (frame) this.#waitingBytes -= FRAME_BYTES + frame.body.length;
      if (frame?.type === "paused") this.#link.send({ type: "resume", id: this.#id });
      else if (frame || this.#hasEnded) return frame;
      else {
        using _silence = setTimeout(() => this.#link.destroy(), SILENCE_MS);
        await new Promise<void>((resolve) => {
          this.#wake = resolve;
        });
      }
    }
  }

  [Symbol.dispose](): void {
    if (!this.#hasEnded) this.#link.send({ type: "cancel", id: this.#id });
    this.#hasEnded = true;
    this.#link.forget(this.#id);
    this.#wake?.();
  }
}
