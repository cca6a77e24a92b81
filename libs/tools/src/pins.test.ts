import * as fc from "fast-check";
import { expect, test } from "vitest";
import { pinsSchema, readPin } from "./pins.ts";

test("names are normalised and the list is sorted", () => {
  expect(pinsSchema.parse([" Zope.Interface == 7.0RC1 ", "a_-b==1!2.0.post1+cpu"])).toEqual([
    "a-b==1!2.0.post1+cpu",
    "zope-interface==7.0rc1",
  ]);
  expect(pinsSchema.safeParse(["a_b==1", "A.B==2"]).error.issues[0].message).toBe('"A.B==2" pins a-b a second time.');
});

test.for([
  ["a @ https://example.com/a.whl", "is a URL"],
  ["a==1; python_version<'4'", "has an environment marker"],
  ["a[b]==1", "has extras"],
  ["a==1.*", "is a range"],
  ["a~=1.0", "is a range"],
  ["a", "has no version"],
  ["a===1", "has no valid version"],
  ["a==1 --hash=x", "has no valid version"],
  ["-r x==1", "is not a pin"],
])("%s %s", ([entry, fault]) => expect(readPin(entry)).toEqual({ fault }));

test("whatever is accepted is one plain word that reads as itself", async () => {
  const part = fc.string({ unit: fc.constantFrom(..."aB1._-+! \n#="), maxLength: 3 });
  const entries = fc.tuple(part, part).map(([name, version]) => `a${name}==1${version}`);
  const accepted = (await fc.sample(entries, { seed: 1, numRuns: 3000 })).flatMap((entry) => readPin(entry).pin ?? []);
  expect(accepted.length).toBeGreaterThan(100);
  for (const pin of accepted) {
    expect(pin).toMatch(/^[a-z0-9-]+==[a-z0-9._+!-]+$/);
    expect(readPin(pin)).toEqual({ pin });
  }
});
