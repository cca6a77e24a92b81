import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { downloadAll, fenced, runCode, runPlainly } from "../support/index.ts";
import { endings, HELPER, statements } from "./program-parts.ts";

const STDIN = "first line\nsecond line\n";

const withoutAddresses = (output: string) => output.replace(/ at 0x[0-9a-f]+/g, "");

async function expectSameAsPlainPython(main: string, others: Record<string, string> = { "helper.py": HELPER }) {
  const sources = {
    ...Object.fromEntries(
      Object.entries(others).map(([name, code]) => [name, `# filename: ${name}\n# execution: false\n${code}\n`]),
    ),
    "main.py": `# filename: main.py\n${main}\n`,
  };
  const message = Object.values(sources)
    .map((source) => fenced(source.slice(0, -1)))
    .join("\n");
  const [plain, sandboxed] = await Promise.all([runPlainly(sources, STDIN), runCode(message, { stdin: STDIN })]);
  expect({
    output: withoutAddresses(sandboxed.output).replace(/Killed by SIG\w+\.\n$/, ""),
    exitCode: sandboxed.exitCode,
    files: await downloadAll(sandboxed.files, { encoding: "latin1" }),
  }).toEqual({ ...plain, output: withoutAddresses(plain.output) });
}

describe.concurrent("a block behaves as `python main.py` does", () => {
  test.for(Object.entries({ ...statements, ...endings }))("%s", ([, code]) => expectSameAsPlainPython(code));

  test("in seeded combinations", { timeout: 180_000 }, async () => {
    // Beside other code, plain Python itself loses an unclosed gzip file, in ways that depend on its collector.
    const { unclosedGzip: _, ...combinable } = statements;
    const names = fc.shuffledSubarray(Object.keys(combinable), { minLength: 2, maxLength: 7 });
    const property = fc.asyncProperty(names, fc.constantFrom(...Object.keys(endings)), (chosen, ending) =>
      expectSameAsPlainPython([...chosen.map((name) => statements[name]), endings[ending]].join("\n")),
    );
    await fc.assert(property, { seed: 42, numRuns: 60 });
  });

  test.for([
    ["a standard module", "import random\nprint(random.MINE)", { "random.py": "MINE = 1" }],
    ["a library", "import numpy\nprint(numpy.MINE)", { "numpy/__init__.py": "MINE = 2" }],
    [
      "a folder put on the path",
      'import sys\nsys.path.insert(0, "my-lib")\nimport json\nprint(json.MINE)',
      { "my-lib/json.py": "MINE = 3" },
    ],
    [
      "a file that the block writes",
      'with open("heapq.py", "w") as f: f.write("MINE = 4")\nimport heapq\nprint(heapq.MINE)',
      {},
    ],
  ])("when a local file hides %s", ([, main, others]) => expectSameAsPlainPython(main, others));

  test("when the environment is set before an import", async () => {
    const show = "import matplotlib.pyplot as plt\nprint(plt.get_backend())";
    const set = 'import os\nos.environ["MPLBACKEND"] = "svg"';
    await expectSameAsPlainPython(`${set}\n${show}`, {});
    await expectSameAsPlainPython(`import settings\n${show}`, { "settings.py": set });
  });

  test("when it looks at what is imported", () =>
    expectSameAsPlainPython('import sys\nprint("json" in sys.modules, "pandas" in sys.modules)\nimport pandas'));

  test("when it uses a submodule that it did not import", () =>
    expectSameAsPlainPython("import matplotlib\nprint(hasattr(matplotlib, 'pyplot'))"));

  test("when a module prints as it is imported, however often", async () => {
    for (let run = 0; run < 4; run++) await expectSameAsPlainPython("import this");
  });

  test("with processes from each start method", () =>
    expectSameAsPlainPython(`import multiprocessing
def square(n): return n * n
if __name__ == "__main__":
    for method in multiprocessing.get_all_start_methods():
        with multiprocessing.get_context(method).Pool(2) as pool: print(pool.map(square, range(3)))`));

  test("when it draws a chart", () =>
    expectSameAsPlainPython(
      'import matplotlib.pyplot as plt\nplt.plot([1, 3, 2]); print(plt.get_fignums(), plt.get_backend()); plt.savefig("a.png")',
    ));
});
