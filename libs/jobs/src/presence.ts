import type { Bus } from "./bus.ts";
import { type ExecutorEvent, executorEventSchema } from "./events.ts";
import { DEFAULT_POOL } from "./ids.ts";
import { subjects } from "./subjects.ts";

export const ANNOUNCE_INTERVAL_MS = 2000;
const SILENCE_MS = 4 * ANNOUNCE_INTERVAL_MS;

export function isOpenTo({ workspaces }: ExecutorEvent, workspace: string): boolean {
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

  /**
   * For a job that names no pool: the default one, unless the workspace is barred from it. An outage moves no job,
   * since another pool may give code more rights.
   */
  defaultPool(workspace: string): string {
    return this.#isBarred(workspace, DEFAULT_POOL) ? this.availablePool(workspace) : DEFAULT_POOL;
  }

  /** For a job that any pool can do: the preferred one, else the default one, else the first by name that would take it. */
  availablePool(workspace: string, preferred = DEFAULT_POOL): string {
    const served = new Set(this.list().flatMap(({ pool, accepting }) => (accepting ? pool : [])));
    const choices = [preferred, DEFAULT_POOL, ...[...served].sort()];
    return choices.find((pool) => served.has(pool) && !this.#isBarred(workspace, pool)) ?? preferred;
  }

  #isBarred(workspace: string, pool: string): boolean {
    return this.list(pool).some((executor) => !isOpenTo(executor, workspace));
  }

  [Symbol.dispose](): void {
    this.#subscription[Symbol.dispose]();
  }
}
