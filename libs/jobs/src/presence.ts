import type { Bus } from "./bus.ts";
import { type ExecutorEvent, executorEventSchema } from "./events.ts";
import { subjects } from "./subjects.ts";

export const ANNOUNCE_INTERVAL_MS = 2000;
const SILENCE_MS = 4 * ANNOUNCE_INTERVAL_MS;

/** The executors that have announced themselves lately. */
export class Presence implements Disposable {
  readonly #executors = new Map<string, { event: ExecutorEvent; heardAt: number }>();
  readonly #subscription: Disposable;

  constructor(bus: Bus) {
    this.#subscription = bus.subscribe(subjects.executor("*"), executorEventSchema, (event) => {
      this.#executors.set(event.id, { event, heardAt: performance.now() });
    });
    bus.publish(subjects.rollCall);
  }

  list(): ExecutorEvent[] {
    for (const [id, { heardAt }] of this.#executors) {
      if (performance.now() - heardAt > SILENCE_MS) this.#executors.delete(id);
    }
    return [...this.#executors.values()].map(({ event }) => event);
  }

  canRunJobs(pool: string): boolean {
    return this.list().some((executor) => executor.pool === pool && executor.accepting);
  }

  [Symbol.dispose](): void {
    this.#subscription[Symbol.dispose]();
  }
}
