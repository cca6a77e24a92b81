import { describe, expect, test } from "vitest";
import { newAuthor } from "../support/index.ts";

async function runCases(code: string, count: number, fields = {}) {
  const cases = Array.from({ length: count }, (_, number) => ({ stdin: String(number) }));
  const job = { blocks: [{ language: "python", code }], cases, ...fields };
  const { body } = await (await newAuthor()).post("/v1/executions?wait=50", job);
  expect(body.cases).toHaveLength(count);
  return body;
}

const showing = (expression: string) => `class Page:\n    def _repr_html_(self): return ${expression}\n`;

describe.concurrent("all cases of a job share the limit", () => {
  test("on what is shown", async () => {
    const { cases } = await runCases(`${showing('"x" * 1_500_000')}display(Page())`, 5);
    expect(cases.map(({ results }) => results.length)).toEqual([1, 1, 0, 0, 0]);
    expect(cases[4].output).toContain("Some results are left out: the limit for all is 4 MiB");
  });

  test("on the number of results", async () => {
    const { cases } = await runCases(`${showing('"x"')}display(*[Page()] * 6000)`, 2);
    expect(cases.map(({ results }) => results.length)).toEqual([6000, 4000]);
    expect(cases.map(({ output }) => output)).toEqual(["", expect.stringContaining("10000 results")]);
  });

  test("on output, and the last still gets to print", async () => {
    const code = 'print("x" * 100_000 if int(input()) < 9 else "the last")';
    const { cases } = await runCases(code, 10, { limits: { output_bytes: 40_000 }, separate_streams: true });
    for (const stream of ["output", "stdout"]) {
      expect(cases.flatMap((it) => it[stream].match(/x/g) ?? []).length).toBeLessThanOrEqual(40_000);
      expect(cases[9][stream]).toBe("the last\n");
    }
  });

  test("on files", async () => {
    const { cases, files } = await runCases('for n in range(510): open(f"{n}.txt", "w").close()', 2);
    expect([files.length, cases[1].output]).toEqual([
      1000,
      expect.stringContaining("19 more; the limit is 1000 files"),
    ]);
  });

  test("on time, and those that come too late are not started", async () => {
    const blocks = [{ language: "python", code: "import time; time.sleep(60)", filename: "main.py" }];
    const { cases, files } = await runCases("", 1000, { blocks, total_timeout_seconds: 0.5 });
    expect(new Set(cases.map(({ status, exit_code }) => `${status} ${exit_code}`))).toEqual(new Set(["timed_out 124"]));
    expect(files).toMatchObject([{ name: "main.py" }]);
  });
});
