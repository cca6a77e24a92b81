import * as fc from "fast-check";
import { expect, test } from "vitest";
import { z } from "zod";
import { countValues, safeParseBounded } from "./json-bounds.ts";

const zeros = (count) => `[${"0,".repeat(count - 1)}0]`;

test("keys and values are counted, whatever the strings hold", async () => {
  const inside = (value) =>
    typeof value === "object" && value
      ? Object.values(value).reduce((sum, item) => sum + (Array.isArray(value) ? 1 : 2) + inside(item), 0)
      : 0;
  const value = fc.jsonValue({ stringUnit: fc.constantFrom(...'"\\,:[]{} a') });
  const property = fc.property(value, fc.nat(2), (it, indent) => {
    expect(countValues(JSON.stringify(it, null, indent), "It")).toBe(inside(it));
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

test("only a tool's arguments may hold millions of values", () => {
  expect(countValues(`{"call":{"arguments":{"a":${zeros(2e6)}}}}`, "It")).toBe(2e6 + 7);
  expect(() => countValues(`{"arguments":${zeros(3e6)}}`, "It")).toThrow("4 MiB");
  for (const before of ['"arguments":{}', '"call":{"arguments":1}', '"label":"arguments"'])
    expect(() => countValues(`{${before},"blocks":${zeros(3e5)}}`, "It")).toThrow("250,000");
});

test("a small input is told of every problem, and a large one of its first", () => {
  const problems = (count) => safeParseBounded(z.array(z.string()), JSON.parse(zeros(count))).issues.length;
  expect([problems(5), problems(100_000)]).toEqual([5, 1]);
});
