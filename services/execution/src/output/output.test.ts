import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Output } from "./output.ts";

const LIMIT = 160;
const pieces = fc.array(fc.integer({ min: 1, max: 60 }), { minLength: 1 });

function written(bytes: Buffer, sizes: number[]) {
  let streamed = "";
  const output = new Output(LIMIT, (text) => {
    streamed += text;
  });
  for (let start = 0, turn = 0; start < bytes.length; turn++) {
    const end = start + sizes[turn % sizes.length];
    output.write(bytes.subarray(start, end));
    start = end;
  }
  return { streamed, text: output.finish() };
}

test("how the writes are split changes nothing, and what was streamed starts the text", async () => {
  const property = fc.property(fc.string({ unit: "binary", maxLength: 150, size: "max" }), pieces, (source, sizes) => {
    const bytes = Buffer.from(source);
    const { streamed, text } = written(bytes, sizes);
    expect(text).toBe(written(bytes, [1000]).text);
    expect(text.startsWith(streamed)).toBe(true);
    if (bytes.length <= LIMIT) return void expect(text).toBe(source);
    const [head, tail] = text.split(/\n?\[\d+ bytes of output left out: .*\]\n/);
    expect([source.startsWith(head), source.endsWith(tail)]).toEqual([true, true]);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});
