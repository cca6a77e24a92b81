import type { Bus } from "./bus.ts";
import { type ExecutorEvent, executorEventSchema } from "./events.ts";
import { subjects } from "./subjects.ts";

export const ANNOUNCE_INTERVAL_MS = 2000;
const SILENCE_MS = 4 * ANNOUNCE_INTERVAL_MS;

export function isOpenTo({ workspaces }: Pick<ExecutorEvent, "workspaces">, workspace: string): boolean {
  return workspaces?.includes(workspace) ?? true;
}

/** The executors that have announced themselves lately. */
export class Presence implements Disposable {
  readonly #executors = new Map<string, { event: ExecutorEvent; heardAt: number }>();
  readonly #subscription: Disposable;

  constructor(bus: Bus) {
    this.#subscription = bus.subscribe(subjects.executor("*"), executorEventSchema, (event) => {
      if (event.has_left) this.#executors.delete(event.id);
      else this.#executors.set(event.id, { event, heardAt: performance.now() });
    });
    bus.publish(subjects.rollCall);
  }

  /** Those of one pool, if it is given. */
  list(pool?: string): ExecutorEvent[] {
    for (const [id, { heardAt }] of this.#executors) {
      if (performance.now() - heardAt > SILENCE_MS) this.#executors.delete(id);
    }
    return [...this.#executors.values()].map(({ event }) => event).filter((event) => !pool || event.pool === pool);
  }

  [Symbol.dispose](): void {
    this.#subscription[Symbol.dispose]();
  }
}
