import * as fc from "fast-check";
import { expect, test } from "vitest";
import { mapStrings, mergeObjects, parseExact } from "./index.ts";

test("every number is written back as it was read", async () => {
  const number = fc.stringMatching(/^-?(0|[1-9]\d{0,22})(\.0{0,8}\d{1,18})?([eE][+-]?\d{1,3})?$/);
  await fc.assert(
    fc.property(number, (text) => void expect(JSON.stringify(parseExact(`{"n":[${text}]}`))).toBe(`{"n":[${text}]}`)),
    { seed: 1, numRuns: 3000 },
  );
});

test("every key is written back in its place", async () => {
  const key = fc.oneof(fc.nat(30).map(String), fc.constantFrom("a", "__proto__", '{"1":', ',"2"', "-1", ""));
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof({ maxDepth: 3 }, key.map(JSON.stringify), tie("object")),
    object: fc
      .uniqueArray(fc.tuple(key, tie("value")), { selector: ([name]) => name, maxLength: 5 })
      .map((entries) => `{${entries.map(([name, text]) => `${JSON.stringify(name)}:${text}`)}}`),
  }));
  const property = fc.property(value, (text) => {
    expect(JSON.stringify(parseExact(text))).toBe(text);
    expect(JSON.stringify(mapStrings(parseExact(text), String))).toBe(text);
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
  const merged = mergeObjects(parseExact('{"9": 0, "b": 0}'), parseExact('{ "\\u0031" : 1,\n"9": 2}'));
  expect(JSON.stringify(merged)).toBe('{"9":2,"b":0,"1":1}');
});

test("any JSON is read as JSON.parse reads it, however it is laid out", async () => {
  const value = fc.jsonValue({ stringUnit: fc.constantFrom(...'"\\,:[]{} a1\n雪') });
  const property = fc.property(value, fc.constantFrom("", "\t", " \r"), (it, indent) => {
    const text = `[1.0, ${JSON.stringify(it, null, indent)} ]\n`;
    expect(JSON.stringify(parseExact(text))).toBe(`[1.0,${JSON.stringify(it)}]`);
  });
  await fc.assert(property, { seed: 1, numRuns: 1000 });
});
