import * as fc from "fast-check";
import MarkdownIt from "markdown-it";
import { expect, test } from "vitest";
import { findFences } from "./fences.ts";
import { readBlocks } from "./index.ts";

const parser = new MarkdownIt("commonmark");
parser.block.ruler.enableOnly(["code", "fence", "blockquote", "hr", "list", "heading", "paragraph"]);
// A quote ends at its first line without ">".
parser.block.ruler.before("code", "quoteEnd", (_state, _line, _end, isAsked) => isAsked, { alt: ["blockquote"] });

test("fences are those that markdown-it finds", async () => {
  const marks = ["```", "```", "~~~", "````", "x", "- ", "1. ", "2) ", "> ", ">", " ", "  ", "# ", "---", "* ", "-"];
  const line = fc.array(fc.constantFrom(...marks), { maxLength: 4 }).map((pieces) => pieces.join(""));
  const property = fc.property(fc.array(line, { maxLength: 10 }), fc.constantFrom("\n", "\r\n", "\r"), (lines, end) => {
    const message = ["Run:", ...lines].join(end);
    const expected = parser.parse(`${message}${end}`, {}).filter(({ type }) => type === "fence");
    expect(findFences(message, 99).map(({ line, marker, info, content }) => [line, marker, info, content])).toEqual(
      expected.map(({ map, markup, info, content }) => [map[0] + 1, markup, info, content]),
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 3000 });
});

test.each([
  ["empty lines", "", "\n", ""],
  ["list items", "", "- \n", ""],
  ["quotes in quotes", "", `${">".repeat(32)}\n`, ""],
  ["comments in a block", "```python\n", "#\n", "```\n"],
  ["directives in a block", "```python\n", "#tool:a\n", "```\n"],
])("7 MB of %s take little time and memory", (_, before, filler, after) => {
  const message = `${before}${filler.repeat(7e6 / filler.length)}${after}\n\`\`\`sh\nls\n\`\`\``;
  const [cpu, memory] = [process.cpuUsage(), process.memoryUsage.rss()];
  expect(readBlocks(message, 2).blocks.at(-1).code).toBe("ls\n");
  expect(process.memoryUsage.rss() - memory).toBeLessThan(100e6);
  expect(process.cpuUsage(cpu).user).toBeLessThan(1.5e6);
});
