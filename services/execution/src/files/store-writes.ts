const AT_ONCE = 8;

/** Stores files while the next ones are read. The first failure is thrown by the next call. */
export class StoreWrites {
  readonly #running = new Set<Promise<void>>();
  #failure: { error: unknown } | undefined;

  /** Resolves when the content has been read, which for a small file is before it is stored. */
  async add(
    content: AsyncIterable<Buffer> | Buffer[],
    store: (content: AsyncIterable<Buffer>) => Promise<void>,
  ): Promise<void> {
    const read = Promise.withResolvers<void>();
    async function* source(): AsyncGenerator<Buffer> {
      yield* content;
      read.resolve();
    }
    if (Array.isArray(content)) read.resolve();
    const write: Promise<void> = store(source())
      .catch((error: unknown) => {
        this.#failure ??= { error };
      })
      .finally(() => this.#running.delete(write));
    this.#running.add(write);
    await Promise.race([read.promise, write]);
    if (this.#running.size >= AT_ONCE) await Promise.race(this.#running);
    if (this.#failure) throw this.#failure.error;
  }

  async finished(): Promise<void> {
    await Promise.all(this.#running);
    if (this.#failure) throw this.#failure.error;
  }
}
