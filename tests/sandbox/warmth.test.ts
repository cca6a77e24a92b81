import { expect, test } from "vitest";
import { descendants, fenced, runCode, startStack, stillRunning, until } from "../support/index.ts";

/** True if importing the module opens no file, as is so only when a template holds it. */
async function isWarm(module: string, options = {}) {
  const probe = `import sys\nopened = []\nsys.addaudithook(lambda event, _: event == "open" and opened.append(1))\nimport ${module}\nprint(not opened)`;
  return (await runCode(fenced(probe), options)).output === "True\n";
}

test("a library that no template holds gets warm by being used", async () => {
  expect(await isWarm("reportlab.lib.colors")).toBe(false);
  await until(() => isWarm("reportlab.lib.colors"));
});

test("more libraries in turn than fit the memory do not drive each other's templates out", async () => {
  await using stack = await startStack({ TOOLYARD_PRELOAD: "none", TOOLYARD_TEMPLATE_MEMORY_BYTES: `${80 * 2 ** 20}` });
  const modules = ["csv", "shlex", "colorsys", "graphlib", "calendar", "base64"];
  for (let round = 0; round < 4; round++) {
    for (const module of modules) await runCode(fenced(`import ${module}`), { stack });
  }
  // Templates are made in order, so no other is still to come. This one takes the place of one that has fallen idle.
  await until(() => isWarm("difflib", { stack }));
  expect(stack.logs().match(/made a template/g).length).toBeLessThan(modules.length);
});

test.for([
  ["random", "import random", "random.random()"],
  ["numpy.random", "import numpy.random", "numpy.random.rand()"],
  ["sympy.core.random", "import sympy.core.random", "sympy.core.random.random()"],
  ["multiprocessing.process", "import multiprocessing.process as p", "p.current_process().authkey"],
  ["logging", "import logging", "logging._startTime"],
  ["tempfile", "import tempfile", "tempfile.mkdtemp()"],
])("forks of one template get their own numbers from %s", async ([module, statement, expression]) => {
  await until(() => isWarm(module));
  const runs = await Promise.all([1, 2, 3, 4].map(() => runCode(fenced(`${statement}\nprint(${expression})`))));
  expect(runs.map((run) => run.exitCode)).toEqual([0, 0, 0, 0]);
  expect(new Set(runs.map((run) => run.output)).size).toBe(4);
});

test("what a job does to a preloaded library is gone in the next", async () => {
  await until(() => isWarm("pandas"));
  const code =
    'import pandas\nprint(hasattr(pandas, "mark"), pandas.get_option("display.max_rows"))\npandas.mark = 1; pandas.set_option("display.max_rows", 1)';
  for (let run = 0; run < 5; run++) expect((await runCode(fenced(code))).output).toBe("False 60\n");
});

test("threaded linear algebra works after the fork", async () => {
  await until(() => isWarm("scipy.linalg"));
  const code = "import numpy as np, scipy.linalg\nm = np.eye(400) * 2\nprint((m @ m)[7, 7], scipy.linalg.inv(m)[3, 3])";
  expect((await runCode(fenced(code))).output).toBe("4.0 0.5\n");
});

test("every default package imports", async () => {
  const modules =
    "numpy, pandas, scipy, matplotlib, PIL, sympy, sklearn, pptx, docx, openpyxl, reportlab, pypdf, pydantic, requests, yaml";
  const zone = 'import zoneinfo\nprint(zoneinfo.ZoneInfo("Asia/Tokyo"))';
  expect(await runCode(fenced(`import ${modules}\n${zone}`))).toMatchObject({ output: "Asia/Tokyo\n", exitCode: 0 });
});

test("a spare whose waiting Python was killed still runs its job", async () => {
  await using stack = await startStack({ TOOLYARD_PRELOAD: "json" });
  const runners = () => descendants(stack.pid).filter(({ name }) => name === "python");
  await runCode(fenced("pass"), { stack });
  await until(() => runners().length === 3);
  const killed = runners();
  for (const { pid } of killed) process.kill(pid, "SIGKILL");
  await until(() => stillRunning(killed).length === 0);
  expect(await runCode(fenced("print(42)"), { stack })).toMatchObject({ output: "42\n", exitCode: 0 });
});
