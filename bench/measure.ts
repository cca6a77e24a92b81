import { setTimeout } from "node:timers/promises";
import type { Pace } from "./pace.ts";

/** One timed call. It throws if the answer is wrong. */
export type Call = () => Promise<void>;

export interface Contender {
  name: string;
  call: Call;
  /** Undoes a call, off the clock. */
  tidy?: Call;
  /** Why it has dropped out. The report gives this in place of its figures. */
  failure?: string;
}

export interface Latency {
  medianMs: number;
  /** With up to 100 samples, this is the slowest. */
  p99Ms: number;
  samples: number;
}

/** So that no call pays for the clean-up of the one before it. */
export const SETTLE_MS = 25;

export const sum = (numbers: (string | number)[]): number =>
  numbers.reduce<number>((total, it) => total + Number(it), 0);

export function quantile(samples: number[], share: number): number {
  return (
    samples.toSorted((a, b) => a - b)[Math.min(samples.length - 1, Math.floor(samples.length * share))] ?? Number.NaN
  );
}

export function summarize(samples: number[]): Latency {
  return { medianMs: quantile(samples, 0.5), p99Ms: quantile(samples, 0.99), samples: samples.length };
}

export async function timed(call: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await call();
  return performance.now() - start;
}

export function reasonOf(error: unknown): string {
  const reason = (error instanceof Error ? error.message : String(error)).replace(/\s+/g, " ").trim();
  // A traceback ends with its cause, and other messages begin with it.
  return reason.length > 500 ? `${reason.slice(0, 200)} ... ${reason.slice(-300)}` : reason;
}

/**
 * Gives each contender turn after turn, so that a change in the machine's speed hits them alike, and returns each one's
 * results. One that fails drops out and has none.
 */
export async function takeTurns<Entrant extends Contender, Result>(
  contenders: Entrant[],
  { rounds, leastMs = 0 }: { rounds: number; leastMs?: number },
  turn: (contender: Entrant) => Promise<Result>,
): Promise<Result[][]> {
  const results = contenders.map((): Result[] => []);
  const end = performance.now() + leastMs;
  for (let round = 0; round < rounds || performance.now() < end; round++) {
    for (const [index, contender] of contenders.entries()) {
      try {
        if (!contender.failure) results[index]?.push(await turn(contender));
      } catch (error) {
        contender.failure = reasonOf(error);
        results[index] = [];
      }
    }
    if (contenders.every(({ failure }) => failure)) break;
  }
  return results;
}

/** Calls one at a time, and at least once. */
async function sample({ call, tidy }: Contender, durationMs: number, pauseMs: number): Promise<number[]> {
  const samples: number[] = [];
  const end = performance.now() + durationMs;
  do {
    if (pauseMs) await setTimeout(pauseMs);
    samples.push(await timed(call));
    await tidy?.();
  } while (performance.now() < end);
  return samples;
}

export async function warmUp(contenders: Contender[], { warmUpMs }: Pace): Promise<void> {
  await takeTurns(contenders, { rounds: 1 }, (contender) => sample(contender, warmUpMs, 0));
}

export async function latencies(contenders: Contender[], { leastRounds, latencyMs, turnMs }: Pace): Promise<Latency[]> {
  const turns = await takeTurns(contenders, { rounds: leastRounds, leastMs: latencyMs }, (contender) =>
    sample(contender, turnMs, SETTLE_MS),
  );
  return turns.map((samples) => summarize(samples.flat()));
}

export type LatencyRow = Latency & Pick<Contender, "name" | "failure">;

export async function compareLatencies(contenders: Contender[], pace: Pace): Promise<LatencyRow[]> {
  await warmUp(contenders, pace);
  const figures = await latencies(contenders, pace);
  return contenders.map(({ name, failure }, index) => ({ name, failure, ...(figures[index] as Latency) }));
}

/** Keeps `atOnce` calls going for as long as `isWanted` says. A failure is thrown once the other callers have ended. */
export async function keepCalling(call: Call, atOnce: number, isWanted: () => boolean): Promise<void> {
  const caller = async (): Promise<void> => {
    while (isWanted()) await call();
  };
  for (const outcome of await Promise.allSettled(Array.from({ length: atOnce }, caller))) {
    if (outcome.status === "rejected") throw outcome.reason;
  }
}

export function callMany(call: Call, calls: number, atOnce: number): Promise<void> {
  let left = calls;
  return keepCalling(call, atOnce, () => left-- > 0);
}
