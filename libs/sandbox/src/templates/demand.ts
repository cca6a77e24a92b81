import { availableParallelism } from "node:os";

const CORES = availableParallelism();
/** One that has been out for longer is likely to be waiting, or a container's. */
const FRESH_MS = 100;

/** The sandboxes that jobs hold or wait for, from all of an executor's templates. */
export class Demand {
  readonly #claims = new Set<{ at: number }>();

  claim(): Disposable {
    const claim = { at: performance.now() };
    this.#claims.add(claim);
    return { [Symbol.dispose]: () => void this.#claims.delete(claim) };
  }

  get leavesACoreFree(): boolean {
    const since = performance.now() - FRESH_MS;
    return this.#claims.values().reduce((fresh, { at }) => fresh + Number(at > since), 0) < CORES;
  }
}
