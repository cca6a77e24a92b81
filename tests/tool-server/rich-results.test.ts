import { expect, test } from "vitest";
import { download, fenced, newAuthor, runCode } from "../support/index.ts";

test.for(["", "import matplotlib; matplotlib.use('Agg')", "import sys; sys.modules"])(
  "each plt.show() becomes a PNG, with fonts for non-Latin labels, after %j",
  async (prelude) => {
    const labels = "销售 売上です 매출 बिक्री বিক্রয় விற்பனை ยอดขาย مبيعات מכירות Продажи";
    const code = `${prelude}\nimport matplotlib.pyplot as plt\nplt.title("${labels}")\nplt.show()\nplt.plot([1, 2])\nplt.show()\nplt.show()`;
    const { output, files, usage } = await runCode(fenced(code));
    // matplotlib would warn of each glyph that it lacks.
    expect(output).toBe("");
    expect(usage.results).toEqual(
      [1, 2].map((n) => ({
        type: "image",
        mime_type: "image/png",
        filename: `figure-${n}.png`,
        file_id: files[`figure-${n}.png`],
      })),
    );
    expect((await download(usage.results[1].file_id)).toString("latin1", 1, 4)).toBe("PNG");
  },
);

test("display() gives typed entries, and prints no base64", async () => {
  const code = `import pandas, PIL.Image
display(pandas.DataFrame({"n": [2**60, 1], "x": [1.234e-14, None], "l": [[1], b"\\xff"]}, index=["a", "b"]), PIL.Image.new("RGB", (2, 2)), {"a": 1})
from IPython.display import HTML, display
display(HTML("<b>hi</b>"), pandas.Series(range(5000)))`;
  const { output, usage } = await runCode(fenced(code));
  expect(usage.results).toMatchObject([
    {
      type: "table",
      columns: ["n", "x", "l"],
      index: ["a", "b"],
      rows: [
        ["1152921504606846976", 1.234e-14, "[1]"],
        [1, null, "b'\\xff'"],
      ],
    },
    { type: "image", filename: "image-1.png", file_id: expect.stringMatching(/^file-/) },
    { type: "html", text: "<b>hi</b>" },
    { type: "table", rows: { length: 1000 }, total_rows: 5000 },
  ]);
  expect(output).toContain("{'a': 1}");
  expect(output.length).toBeLessThan(600);
});

test("results are bounded, and hide a tool's secrets", async () => {
  const author = await newAuthor();
  await author.addSecret("TOKEN", "hidden-value");
  await author.upload(
    "page.py",
    "import os\nclass page:\n    def _repr_html_(self): return os.environ['TOKEN'] + ' ' * 10**6",
    { declared_secrets: "TOKEN" },
  );
  const { output, usage } = await author.run(fenced("# tool: page\nfrom page import page\ndisplay(*[page()] * 9)"));
  expect(usage.results.map(({ text }) => text.trim())).toEqual(Array(4).fill("***"));
  expect(output).toContain("limit for all is 4 MiB");
});
