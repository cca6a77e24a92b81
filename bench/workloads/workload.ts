import assert from "node:assert/strict";
import type { Stack } from "../../tests/support/stack.ts";
import type { Call } from "../measure.ts";
import type { Runner } from "../server.ts";

/** Python source, and what it must print. One that writes a file prints its first bytes. */
export interface Program {
  code: string;
  expected: string;
}

export interface Workload {
  name: string;
  /** Called in turn. */
  programs: Program[];
  /** For work that Toolyard is asked for in another way than by sending the program. */
  prepareToolyard?(stack: Stack): Promise<Call>;
  /** Why it cannot be measured. */
  leftOut?: string;
}

/** Each call runs the next program, and checks its answer. */
export function checked(run: Runner, programs: Program[]): Call {
  let calls = 0;
  return async () => {
    const { code, expected } = programs[calls++ % programs.length] as Program;
    assert.equal(await run(code), expected);
  };
}
