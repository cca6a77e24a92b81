import { beforeAll, describe, expect, test } from "vitest";
import { newAuthor, TOOLS, typedSource } from "../support/index.ts";

let author: Awaited<ReturnType<typeof newAuthor>>;
beforeAll(async () => {
  author = await newAuthor();
  await author.addSecret("PORT", "5432");
  await author.addSecret("WORD", "test");
  await author.addSecret("KEY", "3f2b8c1e-9a4d-4e7b-b6c5-0d1e2f3a4b5c");
});

/** What the tool sees, by each way that takes a call's arguments as JSON text. */
async function seenBy(parts: Parameters<typeof typedSource>[0], json: string, sample = {}) {
  const { id } = await author.published(
    typedSource({ ...parts, body: "return Output(value=repr(input))" }),
    {},
    sample,
  );
  const invoked = await author.post(`${TOOLS}/${id}/invoke`, `{"arguments":${json}}`);
  const job = await author.post("/v1/executions?wait=30", `{"call":{"tool":"${id}","arguments":${json}}}`);
  expect(JSON.parse(job.body.result_json ?? "null")).toEqual(invoked.body.output);
  return invoked.body.output?.value ?? invoked.body.error;
}

describe.concurrent("a typed tool", () => {
  test("gets every digit in a Decimal, and a number everywhere else", async () => {
    const prelude = `from decimal import Decimal
from pydantic import BaseModel, Field
class Line(BaseModel):
    cost: Decimal = Field(alias="Cost")
    was: object`;
    const input = `price: Decimal = 0
meta: dict = {}
lines: list[Line] = []
tiers: dict[int, Decimal] = {}
either: str | Decimal = ""
distinct: set[Decimal] = set()`;
    const json = `{"price":19.90,"meta":{"was":19.90,"text":"19.90"},"lines":[{"was":1.10,"Cost":1.10}],
      "tiers":{"5":0.10000000000000000001},"either":19.90,"distinct":[2.50]}`;
    expect(await seenBy({ prelude, input }, json)).toBe(
      "Input(price=Decimal('19.90'), meta={'was': 19.9, 'text': '19.90'}, lines=[Line(cost=Decimal('1.10'), was=1.1)], " +
        "tiers={5: Decimal('0.10000000000000000001')}, either=Decimal('19.9'), distinct={Decimal('2.50')})",
    );
  });

  test("gets and gives keys that look like integers in their order", async () => {
    const parts = { input: 'model_config = ConfigDict(extra="allow")\nranks: dict = {}' };
    expect(await seenBy(parts, '{"9":0,"ranks":{"b":1,"2024":2,"7":3},"1":0}')).toBe(
      "Input(ranks={'b': 1, '2024': 2, '7': 3}, 9=0, 1=0)",
    );
    const { id } = await author.published(typedSource({ body: 'return Output(value={"9": 0, "1": 0})' }));
    const { body } = await author.post("/v1/executions?wait=30", { call: { tool: id } });
    expect(body.result_json).toBe('{"value":{"9":0,"1":0}}');
  });

  test("fails rather than answer with a value that masking would falsify", async () => {
    const source = typedSource({ input: "value: Any = 0", body: "return Output(value=input.value)" });
    const { id } = await author.published(source, { declared_secrets: ["PORT", "WORD"] });
    const numbers = [154320.5, 5432, "154320.50", "5432-01-01", "order A154320", "Total: 5432.10 EUR", "5432"];
    for (const value of [...numbers, "the latest", { test: 1 }, { 5432: 1 }]) {
      expect(await author.invoke(id, { value })).toMatchObject({
        status: "failed",
        error: expect.stringContaining("a secret's value is part of a number"),
      });
    }
    expect((await author.invoke(id, { value: ["test", "a test"] })).output).toEqual({ value: ["***", "a ***"] });
  });

  test("shows nothing of a secret that Pydantic has shortened", async () => {
    const prelude = "import os\nfrom pydantic import BaseModel\nclass Login(BaseModel):\n    user: str";
    const body = 'if input.name: Login(**{input.name: os.environ["KEY"]})\nreturn Output(value=1)';
    const source = typedSource({ prelude, input: 'name: str = ""', body });
    const { id } = await author.published(source, { declared_secrets: ["KEY"] });
    for (const name of ["api_key", "service_token"]) {
      const { error, logs } = await author.invoke(id, { name });
      for (const text of [error, logs]) expect(text).toContain(`input_value={'${name}': '***'}`);
    }
  });

  test("is refused the fields that it cannot honour, and honours the others", async () => {
    const source = typedSource({
      prelude: "import sys, time",
      input: "seconds: int = 0",
      body: 'print("out"); print("err", file=sys.stderr); time.sleep(input.seconds)\nreturn Output(value=1)',
    });
    const { id: tool } = await author.published(source);
    const call = async (fields, seconds = 0) =>
      (await author.post("/v1/executions?wait=30", { call: { tool, arguments: { seconds } }, ...fields })).body;
    expect((await call({ stdin: "text" })).detail).toContain("stdin: goes only with `blocks`");
    expect((await call({ files: ["file-1"] })).detail).toContain("files: goes only with `blocks`");
    expect(await call({ separate_streams: true })).toMatchObject({ stdout: "out\n", stderr: "err\n" });
    expect(await call({ total_timeout_seconds: 0.5 }, 5)).toMatchObject({ status: "timed_out" });
  });
});
