import * as fc from "fast-check";
import { expect, test } from "vitest";
import { readDirectives } from "./directives.ts";

const OPTIONS = { seed: 1, numRuns: 500 };

const word = fc.string({ unit: fc.constantFrom(..."aZ9_.é🙂"), minLength: 1 });
const directive = fc.oneof(
  word.map((value) => ({ name: "filename", value, means: { filename: value } })),
  word.map((value) => ({ name: "Tool", value, means: { tool: value } })),
  fc.boolean().map((execute) => ({ name: "EXECUTION", value: String(execute), means: { execute } })),
);
const comment = fc.constantFrom(["#", ""], ["  # ", " # why"], ["// ", ""], ["/* ", " */"], ["<!-- ", " -->"]);
const line = fc
  .tuple(directive, comment, fc.constantFrom("", '"', "'", "`"), fc.constantFrom("\n", "\r\n"))
  .map(([{ name, value, means }, [open, close], quote, end]) => ({
    text: `${open}${name}: ${quote}${value}${quote}${close}${end}`,
    means,
  }));
const textOf = (lines: { text: string }[]) => lines.map(({ text }) => text).join("");

test("directives are read in any comment style, the first of a name counts, and none counts after code", async () => {
  const property = fc.property(fc.array(line), fc.array(line), (before, after) => {
    const rest = `  code()\n${textOf(after)}`;
    const directives = Object.assign({}, ...before.map(({ means }) => means).reverse());
    expect(readDirectives(textOf(before) + rest)).toEqual({ directives, rest });
  });
  await fc.assert(property, OPTIONS);
});

test("code without a directive is left as it is, whatever its comments", async () => {
  const unit = fc.constantFrom("#", "//", "/*", "*/", "<!--", "-->", "\n", "\r", " ", ":", "note", "execution: maybe");
  const property = fc.property(fc.string({ unit, maxLength: 30 }), (code) => {
    expect(readDirectives(code)).toEqual({ directives: {}, rest: code });
  });
  await fc.assert(property, OPTIONS);
});
