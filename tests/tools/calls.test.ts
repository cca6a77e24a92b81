import { beforeAll, describe, expect, test } from "vitest";
import { newAuthor, sharedStack, TOOLS, typedSource } from "../support/index.ts";

let author: Awaited<ReturnType<typeof newAuthor>>;
beforeAll(async () => {
  author = await newAuthor();
});

const tried = async (parts: Parameters<typeof typedSource>[0], input = {}) =>
  author.test((await author.built(typedSource(parts))).id, input);

describe.concurrent("schemas and values", () => {
  test("of nested, recursive and strict models, with postponed annotations", async () => {
    const { id, arg_schema, output_schema } = await author.built(`from __future__ import annotations
from datetime import datetime
from decimal import Decimal
from enum import Enum
from uuid import UUID
from pydantic import BaseModel, ConfigDict, Field

class Input(BaseModel):
    model_config = ConfigDict(strict=True)
    title: str
    type: Kind
    id: UUID
    at: datetime
    price: Decimal
    parts: list[Input] = []
    note: str | None = None

class Kind(str, Enum):
    BOOK = "book"

class Output(BaseModel):
    total: Decimal = Field(serialization_alias="sum")
    echo: Input

def handler(input: Input) -> Output:
    return Output(total=input.price + sum(part.price for part in input.parts), echo=input)

if __name__ == "__main__":
    raise SystemExit("only for trying it by hand")
`);
    expect(arg_schema).toMatchObject({
      type: "object",
      required: ["title", "type", "id", "at", "price"],
      properties: {
        title: { type: "string" },
        type: { $ref: "#/$defs/Kind" },
        id: { format: "uuid" },
        at: { format: "date-time" },
        parts: { items: { $ref: "#/$defs/Input" } },
        note: { anyOf: [{ type: "string" }, { type: "null" }] },
      },
      $defs: { Kind: { enum: ["book"] }, Input: { type: "object" } },
    });
    expect(Object.keys(output_schema.properties)).toEqual(["sum", "echo"]);
    const item = { title: "t", type: "book", id: crypto.randomUUID(), at: "2030-01-02T03:04:05Z", price: "0.10" };
    const { output } = await author.test(id, { ...item, parts: [{ ...item, price: "0.20" }] });
    expect(output).toMatchObject({ sum: "0.30", echo: { ...item, note: null } });
  });

  test("come back exactly", async () => {
    const source = typedSource({
      input: "value: Any = None\nbig: int",
      output: "value: Any\nbig: int",
      body: "return Output(value=input.value, big=input.big + 1)",
    });
    const { body: tool } = await author.post(
      TOOLS,
      `{"name":"exact","tool_type":"code","argument_defaults":{"big":9007199254740993},"code_src":${JSON.stringify(source)}}`,
    );
    await author.release(tool.id);
    const value = String.raw`[123456789012345678901234567890,1.0,-0.0,0.1,"{\"a\": 1}","NaN","1e3",{"__proto__":1,"$a.b":null},"\u0000🙂"]`;
    const response = await fetch(`${sharedStack().urls.agent}${TOOLS}/exact/invoke`, {
      method: "POST",
      headers: { "x-slng-api-key": author.key, "content-type": "application/json" },
      body: `{"arguments":{"value":${value}}}`,
    });
    expect(await response.text()).toContain(`"output":{"value":${value},"big":9007199254740994}`);
  });

  test("keep a Decimal's digits and the order of keys", async () => {
    const body = 'return Output(value={"2024": input.prices, "2023": input.ratio})';
    const input = 'prices: list[Decimal]\nratio: float\nmost: float = float("inf")';
    const { id } = await author.built(typedSource({ prelude: "from decimal import Decimal", input, body }));
    const response = await fetch(`${sharedStack().urls.agent}${TOOLS}/${id}/run`, {
      method: "POST",
      headers: { authorization: `Bearer ${author.key}`, "content-type": "application/json" },
      body: '{"sample_input":{"prices":[1234567890123456.78,1.10],"ratio":0.50}}',
    });
    expect(await response.text()).toContain('{"2024":["1234567890123456.78","1.10"],"2023":0.5}');
  });

  test("of defaults fill in what the caller leaves out, and may come from the vault", async () => {
    await author.addSecret("REGION", 'eu "west" {{$TEXT}}', "variable");
    const source = typedSource({
      input: "a: str | None\nb: str | None\nc: int",
      body: "return Output(value=[input.a, input.b])",
    });
    const { id } = await author.published(source, { argument_defaults: { a: "in {{$REGION}}", b: "b" } }, { c: 1 });
    expect((await author.invoke(id, { b: null, c: 1 })).output.value).toEqual(['in eu "west" {{$TEXT}}', null]);
    expect((await author.get(`${TOOLS}/${id}/definition`)).body.function.parameters.required).toEqual(["c"]);
  });

  test("survive a byte-order mark, CRLF and a wrong coding line", async () => {
    const source = `\uFEFF# coding: latin-1${typedSource({ body: 'return Output(value="é")' })}`.replaceAll(
      "\n",
      "\r\n",
    );
    expect((await author.test((await author.built(source)).id)).output).toEqual({ value: "é" });
  });
});

describe.concurrent("a build is refused, with the line, for", () => {
  const valid = typedSource();
  test.for([
    ["a syntax error", valid.replace("-> Output:", "-> Output"), "parse", /^Line 8: SyntaxError/],
    ["an async handler", valid.replace("def handler", "async def handler"), "models", /^Line 8: .*async/],
    [
      "a misnamed handler",
      valid.replace("def handler", "def handle"),
      "models",
      /^Line 8: `handler` is missing.*`handle`/,
    ],
    [
      "no Output",
      "from pydantic import BaseModel\nclass Input(BaseModel): pass",
      "models",
      /^Line 2: .*without `Output`/,
    ],
    ["a plain class", valid.replace("Input(BaseModel)", "Input"), "models", /^Line 4: `Input` must be a subclass/],
    ["two parameters", valid.replace("input: Input", "a, b"), "models", /^Line 8: .*one argument/],
    [
      "a type with no schema",
      typedSource({ prelude: "import typing", input: "f: typing.Callable" }),
      "schema",
      /^Line 4: `Input` has no JSON schema/,
    ],
  ])("%s", async ([, source, gate, message]) => {
    const { id } = await author.create(source);
    const { status, body } = await author.post(`${TOOLS}/${id}/introspect`);
    expect([status, body.detail]).toEqual([422, expect.stringMatching(message)]);
    expect((await author.get(`${TOOLS}/${id}`)).body.gate_status.static[gate]).toEqual({
      passed: false,
      detail: expect.stringMatching(message),
    });
  });

  test("a module that is not installed, in the code or among the probes", async () => {
    const inCode = await author.post(`${TOOLS}/${(await author.create(`import absent\n${valid}`)).id}/introspect`);
    expect(inCode.body.detail).toMatch(/^Line 1: ModuleNotFoundError/);
    expect(inCode.body.error.log).toMatch(
      /^Traceback \(most recent call last\):\n {2}File "\/mnt\/data\/tool.py", line 1/,
    );
    const probed = await author.create(valid, { config: { import_probes: ["json", "absent.part"] } });
    expect((await author.post(`${TOOLS}/${probed.id}/introspect`)).body.detail).toContain("No module named 'absent'");
  });
});

describe.concurrent("a call fails, with its logs and no result, if the handler", () => {
  test.for([
    ["raises", "raise KeyError('k')", /^Line 11: KeyError: 'k'$/],
    ["exits", "raise SystemExit(0)", /exited with code 0 instead of returning/],
    ["exits at once", "import os; os._exit(0)", /exited with code 0 instead of returning/],
    ["crashes", "import ctypes; ctypes.string_at(0)", /SIGSEGV/],
    ["returns nothing", "pass", /returned NoneType/],
    ["returns a bad dict", "return {'n': 'x'}", /output is not valid: n: /],
    ["skips validation", "return Output.model_construct(n='x')", /output is not valid/],
    ["leaves a field out", "return Output.model_construct()", /n: Field required/],
    ["breaks a constraint later", "out = Output(n=1); out.n = -1.0; return out", /n: .*greater than or equal to 0/],
    ["returns NaN", "return Output(n=1, extra=[{'x': float('nan')}])", /extra\.0\.x: JSON cannot hold NaN/],
    ["returns too much", "return Output(n=1, extra='x' * 2**22)", /larger than the limit of 4 MiB/],
    ["uses the network", "import socket; socket.getaddrinfo('name.invalid', 80)", /gaierror/],
  ])("%s", async ([, body, error]) => {
    const result = await tried({
      output: "n: float = Field(ge=0)\nextra: Any = None",
      body: `print("so far")\n${body}`,
    });
    expect(result).toMatchObject({
      status: "failed",
      output: null,
      error: expect.stringMatching(error),
      logs: expect.stringMatching(/^so far\n/),
    });
  });
});

describe.concurrent("a call", () => {
  test("with bad input names each field, and does not reach the handler", async () => {
    const result = await tried({ input: "n: int\ntags: list[str]", body: "print('reached')" }, { tags: ["a", 1] });
    expect(result).toMatchObject({
      status: "failed",
      logs: "",
      validation: expect.stringMatching(/n: Field required; tags\.1: /),
    });
  });

  test("takes and gives megabytes, up to the limit", async () => {
    const { id } = await author.built(typedSource({ input: "text: str", body: "return Output(value=input.text)" }));
    expect((await author.test(id, { text: "é".repeat(2e6) })).output.value).toHaveLength(2e6);
    expect((await author.test(id, { text: "é".repeat(2.1e6) })).error).toBe(
      "The arguments are larger than the limit of 4 MiB.",
    );
  });

  test("starts from nothing each time, also in a new interpreter", async () => {
    for (const prelude of ["calls = []", "import sys; sys.modules; calls = []"]) {
      const { id } = await author.built(
        typedSource({ prelude, body: "calls.append(1)\nreturn {'value': len(calls)}" }),
      );
      expect([(await author.test(id)).output, (await author.test(id)).output]).toEqual([{ value: 1 }, { value: 1 }]);
    }
  });
});
