import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { readBlocks } from "./index.ts";

/** Lets the tests write a backtick as an apostrophe. */
const read = (message, limit = 256) => readBlocks(message.replaceAll("'", "`"), limit);
const only = (tag, code) => readBlocks(`~~~${tag}\n${code}~~~`, 1).blocks[0];

describe("fences", () => {
  test.each([
    ["plain", "'''python\nif x:\n    y\n'''"],
    ["tildes", "~~~python\nif x:\n    y\n~~~\n"],
    ["a longer closing fence", "'''python\nif x:\n    y\n'''''  \n"],
    ["CRLF", "Go:\r\n''' Python \r\nif x:\r\n    y\r\n'''\r\n"],
    ["a byte order mark", "\uFEFF'''python\nif x:\n    y\n'''"],
    ["in a list", "1. Run:\n   - this:\n     '''python\n     if x:\n         y\n     '''\n2. Done"],
    ["in a quote", "> Run:\n> '''python\n> if x:\n>     y\n> '''"],
    ["after a quote", "> Run\nthis\n'''python\nif x:\n    y\n'''"],
    ["after a tag", "<answer>\n'''python\nif x:\n    y\n'''\n</answer>"],
    ["after an HTML tag", "<pre>\n<code>\n'''python\nif x:\n    y\n'''\n</code>"],
    ["in an indented string", "\n        Run:\n\n        '''python\n        if x:\n            y\n        '''\n    "],
    ["in a string indented by tabs", "\n\t'''python\n\tif x:\n\t    y\n\t'''\n"],
    ["extra words", "'''python title=\"a.py\"\nif x:\n    y\n'''"],
    ["a tag in braces", "'''{.python}\nif x:\n    y\n'''"],
    ["after very deep nesting", `${"- ".repeat(500)}a\n${">".repeat(500)}\n'''python\nif x:\n    y\n'''`],
  ])("%s", (_, message) => {
    expect(read(message).blocks).toEqual([{ language: "python", code: "if x:\n    y\n", execute: true }]);
  });

  test("a longer fence holds shorter ones", () => {
    expect(read("''''\n'''sh\nx\n'''\n''''").blocks).toMatchObject([{ language: "", code: "```sh\nx\n```\n" }]);
  });

  test.each(["", " \n ", "print(1)", "Use '''print(1)''' here", "Like so:\n\n    '''python\n    x\n    '''\n"])(
    "%j has no block",
    (message) => expect(read(message).kind).toBe("no_block"),
  );

  test.each([
    ["'''python", 1],
    ["'''python\nx\n", 1],
    ["'''python\nx'''", 1],
    ["''''python\nx\n'''", 1],
    ["'''python\nx\n~~~", 1],
    ["'''sh\nx\n'''\n'''python\ny", 4],
    ["> '''python\n> x\n\nDone", 1],
    ["1. Run:\n   '''python\nx\n   '''", 2],
  ])("%j is unclosed", (message, line) => {
    expect(read(message)).toEqual({ kind: "unclosed_fence", message: expect.stringContaining(`line ${line},`) });
  });

  test("the number of blocks is limited", () => {
    expect(read("'''\n'''\n".repeat(3), 3).blocks).toHaveLength(3);
    expect(read("'''\n'''\n".repeat(4), 3).kind).toBe("too_many_blocks");
    expect(read("- '''\n  '''\n".repeat(400), 3).kind).toBe("too_many_blocks");
  });

  test.each(["> #\nb\n", "- ", ">", "a\n\n", " ", "[a]: ", "<!--"])("a megabyte of %j hides no block", (filler) => {
    const message = `${filler.repeat(2 ** 20 / filler.length)}x\n\n'''sh\nls\n'''`;
    expect(read(message).blocks).toMatchObject([{ code: "ls\n" }]);
  });

  test("any code comes back as it was sent, wherever its fence stands", async () => {
    const piece = fc.constantFrom("x", " ", "\t", "```", "~~~", ">", "- ", "# ", "<a>", "雪", "\u2028", "\\", "&amp;");
    const lines = fc.array(fc.array(piece, { maxLength: 4 }).map((pieces) => pieces.join("")));
    const place = fc.constantFrom(["", ""], ["> ", "> "], ["- ", "  "], ["10. ", "    "], ["> - ", ">   "]);
    const blocks = fc.array(fc.tuple(lines, place, fc.constantFrom("`", "~")), { minLength: 1, maxLength: 4 });
    const property = fc.property(blocks, fc.constantFrom("\n", "\r\n"), fc.nat(8), (sent, lineEnd, margin) => {
      const messageLines = sent.flatMap(([code, [first, later], mark]) => {
        const fence = mark.repeat(13);
        return ["Next:", "", `${first}${fence}py`, ...[...code, fence].map((line) => later + line), ""];
      });
      const message = messageLines.map((line) => " ".repeat(margin) + line).join(lineEnd);
      const expected = sent.map(([code]) => code.map((line) => `${line}\n`).join(""));
      expect(readBlocks(message, 4).blocks.map((block) => block.code)).toEqual(expected);
    });
    await fc.assert(property, { seed: 1, numRuns: 500 });
  });
});

describe("directives", () => {
  test.each([
    "# filename: a b.py\n# execution: false\n",
    "#FileName:a b.py\n#EXECUTION : False\n",
    "// filename: 'a b.py'\n// execution: no\n",
    '/* filename: "a b.py" */\n/* execution: false */\n',
    "<!-- filename: `a b.py` -->\n<!--execution: false-->\n",
    "#!/usr/bin/env python\n\n# A helper\n\n# execution: false  # only saved\n# filename: a b.py  # the name\n",
    "# filename: a b.py\n# filename: other.py\n# execution: false\n",
  ])("%j is read, and its lines stay", (header) => {
    const code = `${header}x = 1\n`;
    expect(only("python", code)).toEqual({ language: "python", code, filename: "a b.py", execute: false });
  });

  test.each(["x = 1\n# filename: a.py\n# execution: false\n", "# Execution: no more than 1 s\n", "# filename:\n"])(
    "%j holds none",
    (code) => expect(only("python", code)).toEqual({ language: "python", code, execute: true }),
  );

  test.each([
    ["json", '// filename: a.json\n{"a": 1}\n', '{"a": 1}\n'],
    ["csv", "# filename: a.csv\n# execution: false\n\n#,b\n1,2\n", "#,b\n1,2\n"],
    ["tsv", "# filename: a.dat\n\tb\n", "\tb\n"],
    ["python", "# filename: A.TXT\n  x\n", "  x\n"],
    ["xml", "<!-- filename: a.svg -->\n<?xml?>\n", "<?xml?>\n"],
    ["markdown", "# filename: a.md\n# Title\n", "# Title\n"],
    ["text", "# filename: a.py\nx\n", "# filename: a.py\nx\n"],
  ])("a %s block of %j is saved as %j", (tag, code, saved) => expect(only(tag, code).code).toBe(saved));
});
