/** How long each measurement lasts. */
export interface Pace {
  /** For each contender. A server in use has its templates, and has long since been compiled by the JIT. */
  warmUpMs: number;
  /** For all contenders together. */
  latencyMs: number;
  leastRounds: number;
  /** Turns are of equal time rather than of one call, or the slowest contender would set everyone's sample size. */
  turnMs: number;
  /** For a workload of several programs, every contender runs each of them equally often, in at least this many calls. */
  leastCallsOfMix?: number;
  saturationRounds: number;
  saturationTurnMs: number;
  burstRounds: number;
  /** For the measurements of Toolyard alone: half load, and idling. */
  watchMs: number;
}

const FULL: Pace = {
  warmUpMs: 750,
  latencyMs: 16_000,
  leastRounds: 10,
  turnMs: 200,
  leastCallsOfMix: 48,
  saturationRounds: 2,
  saturationTurnMs: 1200,
  burstRounds: 3,
  watchMs: 10_000,
};

const QUICK: Pace = {
  warmUpMs: 0,
  latencyMs: 0,
  leastRounds: 1,
  turnMs: 100,
  saturationRounds: 1,
  saturationTurnMs: 50,
  burstRounds: 1,
  watchMs: 1000,
};

/** Medians compare only if they are of the same programs, so a mix goes call by call, through whole passes. */
export function paceForPrograms(pace: Pace, programs: number): Pace {
  if (programs === 1 || !pace.leastCallsOfMix) return pace;
  return { ...pace, turnMs: 0, latencyMs: 0, leastRounds: programs * Math.ceil(pace.leastCallsOfMix / programs) };
}

export const paceOf = ({ quick }: { quick: boolean }): Pace => (quick ? QUICK : FULL);
