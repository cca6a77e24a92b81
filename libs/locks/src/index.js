// Plain JavaScript with no dependencies, because the launcher uses it on Node 20 before anything is installed.
import { createHash } from "node:crypto";
import { createServer } from "node:net";
import { setTimeout } from "node:timers/promises";

const RETRY_MS = 100;

/**
 * Takes the lock of this name, or gives undefined if it is held. The lock is an abstract socket, which the
 * kernel frees when its process dies, so it can never be stale.
 *
 * @param {string} name usually the absolute path of what the lock guards
 * @returns {Promise<Disposable | undefined>}
 */
export function tryLock(name) {
  return new Promise((resolve, reject) => {
    const server = createServer((socket) => socket.destroy()).unref();
    server.once("error", (/** @type {NodeJS.ErrnoException} */ error) =>
      error.code === "EADDRINUSE" ? resolve(undefined) : reject(error),
    );
    server.listen(`\0toolyard-${createHash("sha256").update(name).digest("hex")}`, () =>
      resolve({ [Symbol.dispose]: () => void server.close() }),
    );
  });
}

/**
 * Waits for the lock of this name.
 *
 * @param {string} name
 * @returns {Promise<Disposable>}
 */
export async function acquireLock(name) {
  for (;;) {
    const lock = await tryLock(name);
    if (lock) return lock;
    await setTimeout(RETRY_MS);
  }
}
