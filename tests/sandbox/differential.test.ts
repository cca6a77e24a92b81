import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { downloadAll, fenced, runCode, runPlainly } from "../support/index.ts";
import { endings, HELPER, statements } from "./program-parts.ts";

const STDIN = "first line\nsecond line\n";
/** A template is made in the background, perhaps after those of other tests. */
const MOST_RUNS = 100;

const withoutAddresses = (output: string) => output.replace(/ at 0x[0-9a-f]+/g, "");

/** Says which libraries were there before the program, in a way that no check of the source takes for a reason to start cold. */
const PROBE = `with open("held.txt", "a") as _held: _held.write(" ".join(vars(__import__("sys"))["modules"]))`;
const LIBRARIES = /^(?:import|from) (numpy|pandas|pydantic|matplotlib\.pyplot)\b/gm;

/** Gives the modules that the sandbox's interpreter held as the program began; none if it did not begin. */
async function compare(main: string, others: Record<string, string> = { "helper.py": HELPER }) {
  const sources = {
    ...Object.fromEntries(
      Object.entries(others).map(([name, code]) => [name, `# filename: ${name}\n# execution: false\n${code}\n`]),
    ),
    "main.py": `# filename: main.py\n${PROBE}\n${main}\n`,
  };
  const message = Object.values(sources)
    .map((source) => fenced(source.slice(0, -1)))
    .join("\n");
  const [plain, sandboxed] = await Promise.all([runPlainly(sources, STDIN), runCode(message, { stdin: STDIN })]);
  const { "held.txt": held, ...files } = await downloadAll(sandboxed.files, { encoding: "latin1" });
  const { "held.txt": heldPlainly, ...plainFiles } = plain.files;
  expect({
    output: withoutAddresses(sandboxed.output).replace(/Killed by SIG\w+\.\n$/, ""),
    exitCode: sandboxed.exitCode,
    files,
    hasBegun: held !== undefined,
  }).toEqual({
    ...plain,
    output: withoutAddresses(plain.output),
    files: plainFiles,
    hasBegun: heldPlainly !== undefined,
  });
  return held?.split(" ");
}

/** Compares again until a run was warm, with a library of the program's preloaded. A cold run would prove nothing. */
async function expectSameWhenWarm(main: string, others?: Record<string, string>) {
  const wanted = [...main.matchAll(LIBRARIES)].map(([, name]) => name);
  // The template without libraries holds this one, and a new interpreter does not.
  if (wanted.length === 0) wanted.push("dataclasses");
  for (let runs = 1; ; runs++) {
    const held = await compare(main, others);
    if (!held || wanted.some((name) => held.includes(name))) return;
    expect(runs, `No template with ${wanted} served:\n${main}`).toBeLessThan(MOST_RUNS);
  }
}

/** For a program that preloading would change. A template for its libraries is there, and must not be used. */
async function expectSameAsPlainPython(main: string, others?: Record<string, string>) {
  await expectSameWhenWarm((main.match(LIBRARIES) ?? []).map((line) => line.replace("from", "import")).join("\n"));
  await compare(main, others);
}

describe.concurrent("a block behaves as `python main.py` does", () => {
  test.for(Object.entries({ ...statements, ...endings }))("%s", ([, code]) => expectSameWhenWarm(code));

  test("in seeded combinations", { timeout: 180_000 }, async () => {
    // Beside other code, plain Python itself loses an unclosed gzip file, in ways that depend on its collector.
    const { unclosedGzip: _, ...combinable } = statements;
    const names = fc.shuffledSubarray(Object.keys(combinable), { minLength: 2, maxLength: 7 });
    const property = fc.asyncProperty(names, fc.constantFrom(...Object.keys(endings)), async (chosen, ending) => {
      const main = [...chosen.map((name) => statements[name]), endings[ending]].join("\n");
      // These set a warning filter and a stream, so a library that is imported after them must load anew.
      await (chosen.includes("fork") || chosen.includes("redirected") ? compare(main) : expectSameWhenWarm(main));
    });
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

  test.for([
    'env = os.environ; env["MPLBACKEND"] = "svg"',
    'from os import environ as variables; variables["MPLBACKEND"] = "svg"',
    'os.environ["A"], os.environ["MPLBACKEND"], _ = "1", "svg", 0',
    'os.environ.__setitem__("MPLBACKEND", "svg")',
    'getattr(os, "environ")["MPLBACKEND"] = "svg"',
    'os.environ[["MPLBACKEND"][0]] = "svg"',
  ])("after %s", (set) =>
    expectSameAsPlainPython(`import os\n${set}\nimport matplotlib.pyplot as plt\nprint(plt.get_backend())`, {}),
  );

  test("when it only reads the environment", () =>
    expectSameWhenWarm(`import os
from os import environ
import numpy
print(os.environ["LANG"], environ.get("NONE"), "LANG" in os.environ, {**os.environ}["USER"], dict(os.environ)["USER"], "\\d")`));

  test("when it sets warning filters before an import, or after", async () => {
    const set = 'import warnings\nwarnings.simplefilter("error")';
    const warn = 'warnings.warn("numpy.dtype size changed"); print("passed over")';
    await expectSameAsPlainPython(`${set}\nimport numpy\n${warn}`, {});
    await expectSameAsPlainPython(`import settings, warnings\nimport numpy\n${warn}`, { "settings.py": set });
    await expectSameWhenWarm(`import numpy\n${set}\n${warn}`, {});
    await expectSameAsPlainPython("import warnings\nimport pandas\nimport numpy\nprint(warnings.filters)", {});
  });

  test("when it looks at what is imported", () =>
    expectSameAsPlainPython('import sys\nprint("json" in sys.modules, "pandas" in sys.modules)\nimport pandas'));

  test("when it uses a submodule that it did not import", () =>
    expectSameAsPlainPython("import matplotlib\nprint(hasattr(matplotlib, 'pyplot'))"));

  test("when a module prints as it is imported, however often", async () => {
    for (let run = 0; run < 4; run++) await expectSameAsPlainPython("import this");
  });

  test("with processes from each start method", () =>
    expectSameWhenWarm(`import multiprocessing
def square(n): return n * n
if __name__ == "__main__":
    for method in multiprocessing.get_all_start_methods():
        with multiprocessing.get_context(method).Pool(2) as pool: print(pool.map(square, range(3)))`));

  test("when it draws a chart", () =>
    expectSameWhenWarm(
      'import matplotlib.pyplot as plt\nplt.plot([1, 3, 2]); print(plt.get_fignums(), plt.get_backend()); plt.savefig("a.png")',
    ));
});
