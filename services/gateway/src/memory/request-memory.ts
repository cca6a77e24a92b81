import { setImmediate } from "node:timers/promises";
import { ToolyardError } from "@toolyard/errors";
import { defaultBudgetBytes, MemoryBudget } from "@toolyard/jobs/memory-budget";
import { KiB, MiB } from "@toolyard/settings";
import type { GatewaySettings } from "../settings.ts";

/**
 * What a request holds memory for, in the order in which it does. Each has a budget of its own, so that requests which
 * hold one and wait for the next cannot wait for each other in a circle.
 *
 * - `uploads`: the buffers of a form that is passing through.
 * - `arriving`: a body whose size is unknown until all of it is here.
 * - `bodies`: a body, from before it is read until its request ends.
 * - `values`: the objects that parsing it makes.
 * - `archives`: what a tool's ZIP unpacks to, in the registry and the executor.
 * - `results`: a stored result or file that is read whole.
 * - `answers`: any other answer that the client has yet to read.
 */
const USES = ["uploads", "arriving", "bodies", "values", "archives", "results", "answers"] as const;
export type Use = (typeof USES)[number];
/** These are not parsed or copied while they are held, so their budgets are twice the others. */
const UNCOPIED: Use[] = ["uploads", "arriving", "answers"];

/** An ordinary request never waits: amounts up to this are bounded by the number of a key's requests. */
export const UNCOUNTED_BYTES = 64 * KiB;
const LARGE_ANSWER_BYTES = 4 * MiB;
/** About what a parsed JSON value takes. */
export const VALUE_BYTES = 24;
/** A client that neither sends nor reads for this long is cut off, if others are waiting for what it holds. */
export const STALL_MS = 15_000;

/** One request's part of the budgets. Disposing of it gives everything back. */
export interface Account extends Disposable {
  /** Waits for room. The result gives it back before the request's end, if it is disposed. */
  reserve(use: Use, bytes: number): Promise<Disposable | undefined>;
  /** Counts an answer that has been made. If it `canBeRefused`, it is when the key's unread answers fill its share. */
  countAnswer(bytes: number, canBeRefused: boolean): void;
  /** Whether other requests are waiting for memory of a kind that this one holds. */
  isInTheWay(): boolean;
}

/** Bounds what the requests of all ports hold together. */
export class RequestMemory {
  readonly #budgets: Record<Use, MemoryBudget>;
  readonly #maxRequests: number;
  readonly #requestsByKey = new Map<string, number>();

  constructor(settings: Pick<GatewaySettings, "TOOLYARD_GATEWAY_BUFFER_BYTES" | "TOOLYARD_MAX_REQUESTS_PER_KEY">) {
    const bytes = settings.TOOLYARD_GATEWAY_BUFFER_BYTES ?? defaultBudgetBytes();
    const budgets = USES.map((use) => [use, new MemoryBudget(UNCOPIED.includes(use) ? 2 * bytes : bytes)]);
    this.#budgets = Object.fromEntries(budgets);
    this.#maxRequests = settings.TOOLYARD_MAX_REQUESTS_PER_KEY;
  }

  /** Aborting the signal ends any wait. */
  open(keyId: string, signal: AbortSignal): Account {
    signal.throwIfAborted();
    if ((this.#requestsByKey.get(keyId) ?? 0) >= this.#maxRequests)
      throw tooMuch("This key has as many requests open as it may (TOOLYARD_MAX_REQUESTS_PER_KEY).");
    this.#countRequests(keyId, 1);
    const holdings = new Map<Disposable, Use>();
    const firstTakes = new Map<Use, Promise<Disposable>>();
    let isOpen = true;
    const hold = (taken: Disposable, use: Use): Disposable => {
      if (isOpen) holdings.set(taken, use);
      else taken[Symbol.dispose]();
      return {
        [Symbol.dispose]() {
          holdings.delete(taken);
          taken[Symbol.dispose]();
        },
      };
    };
    const holds = (use: Use): boolean => holdings.values().some((it) => it === use);
    return {
      reserve: async (use, bytes) => {
        if (bytes <= UNCOUNTED_BYTES) return undefined;
        const budget = this.#budgets[use];
        const first = firstTakes.get(use);
        if (!first) {
          const taking = budget.take(keyId, bytes, signal).then((taken) => hold(taken, use));
          firstTakes.set(use, taking);
          const taken = await taking;
          if (use === "results") {
            // Readers who leave together would otherwise each be handed the room, and use it, before the next is seen to go.
            await setImmediate();
            signal.throwIfAborted();
          }
          return taken;
        }
        // A request that asks again, as a batch does, could be waiting for itself.
        await first;
        if (!budget.hasRoom(keyId, bytes)) throw tooMuch("This request asks for too much at once. Send it in parts.");
        return hold(budget.takeNow(keyId, bytes), use);
      },
      countAnswer: (bytes, canBeRefused) => {
        if (bytes <= UNCOUNTED_BYTES || holds("results")) return;
        if (canBeRefused && !this.#budgets.answers.hasRoom(keyId, bytes))
          throw tooMuch("Too many large answers are waiting to be read (TOOLYARD_GATEWAY_BUFFER_BYTES).");
        hold(this.#budgets.answers.takeNow(keyId, bytes), "answers");
      },
      isInTheWay: () =>
        holdings.values().some((use) => {
          const budget = this.#budgets[use];
          // Nothing waits for the budget of answers: a request that finds it full is refused.
          return use === "answers" ? !budget.hasRoom(keyId, LARGE_ANSWER_BYTES) : budget.isWantedFrom(keyId);
        }),
      [Symbol.dispose]: () => {
        if (isOpen) this.#countRequests(keyId, -1);
        isOpen = false;
        for (const taken of holdings.keys()) taken[Symbol.dispose]();
        holdings.clear();
      },
    };
  }

  #countRequests(keyId: string, change: number): void {
    const requests = (this.#requestsByKey.get(keyId) ?? 0) + change;
    if (requests > 0) this.#requestsByKey.set(keyId, requests);
    else this.#requestsByKey.delete(keyId);
  }
}

function tooMuch(message: string): ToolyardError {
  return new ToolyardError("rate_limited", message, { retryAfterSeconds: 1 });
}
