import type { Link } from "../protocol/link.ts";

export interface WriteOptions {
  /** By default, a file. */
  kind?: "file" | "folder" | "link" | "removed" | undefined;
  /** Where a link points. */
  target?: string | undefined;
  executable?: boolean | undefined;
  /** Counts the entry among the working folder's changes, as if a process had made it. */
  isChange?: boolean | undefined;
}

export interface UploadFailure {
  path: string;
  reason: string;
}

const NO_CONTENT = Buffer.alloc(0);

/**
 * Entries that are sent without waiting for an answer to each. After the first that fails, the rest are passed over,
 * and a process that needs the upload does not start.
 */
export class Upload implements Disposable {
  readonly id: number;
  /** It is known by the time that any later order has been answered. */
  failure: UploadFailure | undefined;
  readonly #link: Link;
  #onEnd: ((isAlive: boolean) => void) | undefined;

  constructor(link: Link) {
    this.#link = link;
    this.id = link.newId();
    link.listen(this.id, (answer) => {
      if (answer?.type === "failed") this.failure ??= { path: answer.path ?? "", reason: answer.reason };
      else this.#onEnd?.(answer !== undefined);
    });
  }

  /** A relative path is in the working folder. */
  add(path: string, content: Buffer = NO_CONTENT, options: WriteOptions = {}): void {
    this.#send(path, options.kind ?? "file", content, options);
  }

  async addStream(path: string, content: AsyncIterable<Buffer> | Buffer[], options: WriteOptions = {}): Promise<void> {
    this.add(path, NO_CONTENT, options);
    for await (const chunk of content) {
      this.#send(path, "more", chunk, options);
      await this.#link.drained();
    }
  }

  /** Waits until the guest has done everything, and ends the upload. Gives its failure, if it had one. */
  async finish(): Promise<UploadFailure | undefined> {
    this.#link.send({ type: "end_upload", id: this.id });
    const isAlive =
      this.#link.isListening(this.id) &&
      (await new Promise<boolean>((resolve) => {
        this.#onEnd = resolve;
      }));
    this.#link.forget(this.id);
    return this.failure ?? (isAlive ? undefined : { path: "", reason: "The sandbox has ended" });
  }

  #send(path: string, kind: NonNullable<WriteOptions["kind"]> | "more", content: Buffer, options: WriteOptions): void {
    const { target = "", executable = false, isChange: is_change = false } = options;
    this.#link.send({ type: "write", id: this.id, path, kind, target, executable, is_change }, content);
  }

  [Symbol.dispose](): void {
    // The guest remembers only the uploads that have failed.
    if (this.failure && this.#link.isListening(this.id)) this.#link.send({ type: "end_upload", id: this.id });
    this.#link.forget(this.id);
  }
}
