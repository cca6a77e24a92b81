import { afterAll, beforeAll, expect, test } from "vitest";
import { newAuthor, startStack, typedSource, until } from "../support/index.ts";

let stack: Awaited<ReturnType<typeof startStack>>;
let author: Awaited<ReturnType<typeof newAuthor>>;
const templatesMade = () => stack.logs().match(/made a template/g).length;

// The memory holds the preloaded templates and no more, so tools with pins never get their own.
beforeAll(async () => {
  stack = await startStack({
    TOOLYARD_PRELOAD: "pydantic,pydantic+requests",
    TOOLYARD_TEMPLATE_MEMORY_BYTES: String(135 * 2 ** 20),
  });
  author = await newAuthor({ stack, workspace: "w" });
  await until(() => templatesMade() === 3);
});
afterAll(() => stack[Symbol.asyncDispose]());

async function valueWith(pin: string, prelude: string, expression: string) {
  const source = typedSource({ prelude, body: `return Output(value=${expression})` });
  const { id } = await author.published(source, { dependencies: [pin] });
  return (await author.invoke(id)).output.value;
}

test("pins that leave a library as it is share its template", async () => {
  const prelude = `import sys
opened = []
sys.addaudithook(lambda event, details: event == "open" and opened.append(str(details[0])))
import pydantic.main, ujson`;
  const opens = (name: string) => `any("/${name}/" in path for path in opened)`;
  const value = await valueWith("ujson==5.10.0", prelude, `[ujson.__version__, ${opens("pydantic")}]`);
  expect(value).toEqual(["5.10.0", false]);
});

test.for([
  ["another version of it", "pydantic==2.10.6", "import pydantic", "pydantic.VERSION", "2.10.6"],
  ["a package that it looks for", "simplejson==3.20.1", "import requests", "requests.compat.has_simplejson", true],
  ["a .pth file", "setuptools==75.8.0", "import distutils.core", "'setuptools' in distutils.core.__file__", true],
] as const)("a held library does not hide %s", async ([, pin, prelude, expression, expected]) => {
  expect(await valueWith(pin, prelude, expression)).toBe(expected);
});

test("a tool can read only its own packages, and change none", async () => {
  const prelude = `import os, ujson
try:
    open(os.path.dirname(ujson.__file__) + "/planted.py", "w")
except OSError as error:
    refusal = error.strerror`;
  const expression = `[refusal, os.path.exists("/tmp/.environments"), os.listdir(os.path.dirname(ujson.__file__) + "/..")]`;
  expect(await valueWith("ujson==5.10.0", prelude, expression)).toEqual([
    "Read-only file system",
    false,
    ["site-packages"],
  ]);
});
