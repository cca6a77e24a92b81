import type { Bus } from "./bus.ts";
import { type ExecutorEvent, executorEventSchema } from "./events.ts";
import { subjects } from "./subjects.ts";

export const ANNOUNCE_INTERVAL_MS = 2000;
const MAX_SILENT_INTERVALS = 4;

export function isOpenTo({ workspaces }: Pick<ExecutorEvent, "workspaces">, workspace: string): boolean {
  return workspaces?.includes(workspace) ?? true;
}

/** The executors that have announced themselves lately. */
export class Presence implements Disposable {
  readonly #executors = new Map<string, { event: ExecutorEvent; silentIntervals: number }>();
  readonly #subscription: Disposable;
  readonly #timer = setInterval(() => this.#countSilence(), ANNOUNCE_INTERVAL_MS);

  constructor(bus: Bus) {
    this.#subscription = bus.subscribe(subjects.executor("*"), executorEventSchema, (event) => {
      if (event.has_left) this.#executors.delete(event.id);
      else this.#executors.set(event.id, { event, silentIntervals: 0 });
    });
    bus.publish(subjects.rollCall);
  }

  /** Those of one pool, if it is given. */
  list(pool?: string): ExecutorEvent[] {
    return [...this.#executors.values()].map(({ event }) => event).filter((event) => !pool || event.pool === pool);
  }

  /** Intervals are counted and not timed, since a process that has stalled has heard nobody, though they spoke. */
  #countSilence(): void {
    for (const [id, executor] of this.#executors) {
      if (++executor.silentIntervals > MAX_SILENT_INTERVALS) this.#executors.delete(id);
    }
  }

  [Symbol.dispose](): void {
    clearInterval(this.#timer);
    this.#subscription[Symbol.dispose]();
  }
}
