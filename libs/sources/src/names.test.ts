import { execFileSync } from "node:child_process";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { faultOfName, stemOf } from "./names.ts";

const python = (code: string, input = "") => execFileSync("python3", ["-c", code], { input, encoding: "utf8" });

test("Python can import every name that is accepted", async () => {
  const keywords = python("import keyword; print(*keyword.kwlist, *keyword.softkwlist, end='')").split(" ");
  const name = fc.string({ unit: fc.constantFrom(..."aAZz09_-. é\n"), maxLength: 4 });
  const names = [...keywords, ...(await fc.sample(name, { seed: 1, numRuns: 2000 }))];
  const accepted = names.filter((it) => !faultOfName(it));
  expect(accepted.length).toBeGreaterThan(100);
  const parse =
    "import ast, json; print(json.dumps([ast.parse(f'import {it}').body[0].names[0].name for it in json.loads(input())]))";
  expect(JSON.parse(python(parse, JSON.stringify(accepted)))).toEqual(accepted);
});

test("a stem has lost its folders and its last extension, and nothing else", async () => {
  const part = fc.string({ unit: fc.constantFrom(..."a. é\n"), minLength: 1 });
  const property = fc.property(fc.array(part), part, fc.constantFrom("/", "\\"), (folders, stem, separator) => {
    expect(stemOf([...folders, `${stem}.py`].join(separator))).toBe(stem);
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});
