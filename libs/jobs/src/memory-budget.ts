import { addAbortListener } from "node:events";
import { MiB, machineMemoryBytes } from "@toolyard/settings";

/** A key may hold this part of a budget, so that it takes several stuck keys to keep another waiting. */
const KEY_SHARE = 1 / 4;
/** One piece of work that is larger than a key's share is let through alone, and counts as this part at most. */
const LARGEST_SHARE = 1 / 2;

/** A request takes several times its size on its way through the services, and there are several budgets. */
export function defaultBudgetBytes(): number {
  return Math.min(128 * MiB, Math.floor(machineMemoryBytes() / 40));
}

interface Waiter {
  keyId: string;
  bytes: number;
  admit(): void;
}

/** Bytes of memory that requests take before they use them. Disposing of what was taken gives it back. */
export class MemoryBudget {
  readonly #limit: number;
  readonly #heldByKey = new Map<string, number>();
  readonly #waiters = new Set<Waiter>();
  #held = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  /** Waits until there is room. A key's requests take their turns in order. */
  async take(keyId: string, bytes: number, signal: AbortSignal): Promise<Disposable> {
    signal.throwIfAborted();
    const { promise, resolve, reject } = Promise.withResolvers<Disposable>();
    const waiter = { keyId, bytes, admit: () => resolve(this.takeNow(keyId, bytes)) };
    this.#waiters.add(waiter);
    this.#admitWaiters();
    using _onAbort = addAbortListener(signal, () => {
      reject(signal.reason);
      if (this.#waiters.delete(waiter)) this.#admitWaiters();
    });
    return await promise;
  }

  /** Counts memory that is in use already, whether or not there is room for it. */
  takeNow(keyId: string, bytes: number): Disposable {
    const counted = this.#counted(bytes);
    this.#change(keyId, counted);
    const taken = new DisposableStack();
    taken.defer(() => {
      this.#change(keyId, -counted);
      this.#admitWaiters();
    });
    return taken;
  }

  hasRoom(keyId: string, bytes: number): boolean {
    return this.#fitsShare(keyId, bytes) && this.#held + this.#counted(bytes) <= this.#limit;
  }

  /** Whether a request is waiting for memory that this key could give back. */
  isWantedFrom(keyId: string): boolean {
    if (!this.#heldByKey.has(keyId)) return false;
    const lines = Map.groupBy(this.#waiters, (waiter) => waiter.keyId);
    return lines.has(keyId) || lines.entries().some(([other, [first]]) => this.#fitsShare(other, first?.bytes ?? 0));
  }

  #counted(bytes: number): number {
    return Math.ceil(Math.min(bytes, this.#limit * LARGEST_SHARE));
  }

  #fitsShare(keyId: string, bytes: number): boolean {
    const held = this.#heldByKey.get(keyId);
    return held === undefined || held + bytes <= this.#limit * KEY_SHARE;
  }

  #change(keyId: string, bytes: number): void {
    const held = (this.#heldByKey.get(keyId) ?? 0) + bytes;
    this.#held += bytes;
    if (held > 0) this.#heldByKey.set(keyId, held);
    else this.#heldByKey.delete(keyId);
  }

  /** Keys that hold nothing go first, so that a key with a long line of requests cannot keep another out. */
  #admitWaiters(): void {
    for (const isForHolders of [false, true]) {
      const passedOver = new Set<string>();
      for (const waiter of this.#waiters) {
        const { keyId, bytes } = waiter;
        if (passedOver.has(keyId) || (!isForHolders && this.#heldByKey.has(keyId))) continue;
        if (this.hasRoom(keyId, bytes)) {
          this.#waiters.delete(waiter);
          waiter.admit();
        } else passedOver.add(keyId);
      }
    }
  }
}
