import { afterAll, beforeAll, expect, test } from "vitest";
import { newAuthor, startStack, TOOLS, typedSource, until } from "../support/index.ts";

let stack: Awaited<ReturnType<typeof startStack>>;
let author: Awaited<ReturnType<typeof newAuthor>>;

beforeAll(async () => {
  stack = await startStack({ TOOLYARD_PRELOAD: "pydantic,pydantic+requests" });
  author = await newAuthor({ stack, workspace: "w" });
  await until(() => stack.logs().match(/made a template/g).length === 3);
});
afterAll(() => stack[Symbol.asyncDispose]());

/** From the first run with this pin, which cannot have a template of its own yet. A failed build quotes it. */
async function firstValueWith(pin: string, statements: string, expression: string) {
  const prelude = `${statements}\nimport json\nraise ValueError("<" + json.dumps(${expression}) + ">")`;
  const { id } = await author.create(typedSource({ prelude }), { dependencies: [pin] });
  const { body } = await author.post(`${TOOLS}/${id}/introspect`);
  return JSON.parse(/ValueError: <(.*)>/.exec(body.detail)[1]);
}

test("pins that leave a library as it is share its template", async () => {
  const statements = `import sys
opened = []
sys.addaudithook(lambda event, details: event == "open" and opened.append(str(details[0])))
import pydantic.main, ujson`;
  const expression = `[ujson.__version__, [path for path in opened if "/pydantic/" in path]]`;
  expect(await firstValueWith("ujson==5.10.0", statements, expression)).toEqual(["5.10.0", []]);
});

test.for([
  ["another version of it", "pydantic==2.10.6", "import pydantic", "pydantic.VERSION", "2.10.6"],
  ["another version of its parts", "idna==3.7", "import requests", "requests.packages.idna.__version__", "3.7"],
  ["a package that it looks for", "simplejson==3.20.1", "import requests", "requests.compat.has_simplejson", true],
  ["a .pth file", "setuptools==75.8.0", "import distutils.core", "'setuptools' in distutils.core.__file__", true],
] as const)("a held library does not hide %s", async ([, pin, statements, expression, expected]) => {
  expect(await firstValueWith(pin, statements, expression)).toBe(expected);
});

test("a tool can read only its own packages, and change none", async () => {
  const statements = `import os, six
folder = os.path.dirname(six.__file__)
try:
    open(folder + "/planted.py", "w")
except OSError as error:
    refusal = error.strerror`;
  const expression = `[six.__version__, refusal, os.path.exists("/tmp/.environments")]`;
  expect(await firstValueWith("six==1.16.0", statements, expression)).toEqual([
    "1.16.0",
    "Read-only file system",
    false,
  ]);
});

test("a child has the pins too, with no environment or in isolated mode", async () => {
  const statements = `import subprocess, sys
def ask(*command):
    return subprocess.check_output(command, env={}, text=True).strip()
probe = "import six; print(six.__version__)"`;
  const expression = `[ask(sys.executable, "-c", probe), ask(sys.executable, "-I", "-c", probe)]`;
  expect(await firstValueWith("six==1.15.0", statements, expression)).toEqual(["1.15.0", "1.15.0"]);
});
