import { DEFAULT_POOL, type ExecutorEvent, isOpenTo } from "@toolyard/jobs";

interface Executor extends Pick<ExecutorEvent, "pool" | "workspaces" | "accepting"> {
  limits: Pick<ExecutorEvent["limits"], "memory_bytes" | "output_bytes">;
}

/** The executors that a service knows of. */
export interface Pools {
  list(): Executor[];
}

/** What bears on the choice of a pool, strongest first. */
export interface PoolWishes {
  /** The pool of the job's container, or the one that the request names. */
  required?: string | null | undefined;
  /** The only pool that may run the job's tool. */
  ofTool?: string | null | undefined;
  /** The pool that a chat names, which holds for all its steps unless a step's tool is tied to another. */
  preferred?: string | null | undefined;
  /**
   * What the job does. An outage never moves one that `runs` code, since another pool may give code more rights.
   * One that `tries_draft` leaves only the default pool. One that only `reads_source` leaves even the preferred one.
   */
  work?: "runs" | "tries_draft" | "reads_source";
}

export function isBarred(pools: Pools, workspace: string, pool: string): boolean {
  return pools.list().some((executor) => executor.pool === pool && !isOpenTo(executor, workspace));
}

/** With no wish, this is the default pool or, for a workspace that is barred from it, the first by name that would take the job. */
export function choosePool(pools: Pools, workspace: string, wishes: PoolWishes = {}): string {
  const { required, ofTool, preferred, work = "runs" } = wishes;
  const wished = required || ofTool || preferred;
  if (wished && work !== "reads_source") return wished;
  if (work === "runs" && !isBarred(pools, workspace, DEFAULT_POOL)) return DEFAULT_POOL;
  const served = new Set(pools.list().flatMap(({ pool, accepting }) => (accepting ? pool : [])));
  const first = wished || DEFAULT_POOL;
  const choices = [first, DEFAULT_POOL, ...[...served].sort()];
  return choices.find((pool) => served.has(pool) && !isBarred(pools, workspace, pool)) ?? first;
}
