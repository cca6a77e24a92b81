import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parseExact } from "./index.ts";

test("every number is written back as it was read", async () => {
  const number = fc.stringMatching(/^-?(0|[1-9]\d{0,22})(\.0{0,8}\d{1,18})?([eE][+-]?\d{1,3})?$/);
  await fc.assert(
    fc.property(number, (text) => void expect(JSON.stringify(parseExact(`{"n":[${text}]}`))).toBe(`{"n":[${text}]}`)),
    { seed: 1, numRuns: 3000 },
  );
});
