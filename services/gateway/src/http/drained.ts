import type { Writable } from "node:stream";

const waits = new WeakMap<Writable, Promise<void>>();

/** Settles when a stream can take more, or has closed. Gives nothing if it can take more now. */
export function drained(stream: Writable): Promise<void> | undefined {
  if (!stream.writableNeedDrain) return undefined;
  const wait =
    waits.get(stream) ??
    new Promise((resolve) => {
      const settle = (): void => {
        waits.delete(stream.off("drain", settle).off("close", settle));
        resolve();
      };
      stream.on("drain", settle).on("close", settle);
    });
  waits.set(stream, wait);
  return wait;
}
