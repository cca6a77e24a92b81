import { setTimeout } from "node:timers/promises";

export interface Contender {
  name: string;
  /** One timed call. It throws if the answer is wrong. */
  call(): Promise<void>;
}

const WARM_UP_MS = 3000;
const MEASURE_MS = 8000;
/** So that no contender pays for the clean-up of the one before it. */
const SETTLE_MS = 25;
const LEAST_ROUNDS = 25;

export function quantile(samples: number[], share: number): number {
  return (
    samples.toSorted((a, b) => a - b)[Math.min(samples.length - 1, Math.floor(samples.length * share))] ?? Number.NaN
  );
}

/** Latencies in milliseconds. The contenders take turns, so that a change in the machine's speed hits them alike. */
export async function latencies(contenders: Contender[]): Promise<number[][]> {
  // A server in use has its templates, and has long since been compiled by the JIT.
  for (const contender of contenders) {
    const end = performance.now() + WARM_UP_MS;
    while (performance.now() < end) await contender.call();
  }
  return takeTurns(contenders, MEASURE_MS, LEAST_ROUNDS);
}

async function takeTurns(contenders: Contender[], durationMs: number, leastRounds: number): Promise<number[][]> {
  const samples = contenders.map((): number[] => []);
  const end = performance.now() + durationMs;
  for (let round = 0; round < leastRounds || performance.now() < end; round++) {
    for (const [index, contender] of contenders.entries()) {
      await setTimeout(SETTLE_MS);
      const start = performance.now();
      await contender.call();
      samples[index]?.push(performance.now() - start);
    }
  }
  return samples;
}
