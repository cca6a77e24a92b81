import { createHmac } from "node:crypto";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { strFromU8, unzipSync } from "fflate";
import { beforeAll, expect, test } from "vitest";
import { download, fenced, newAuthor, runCode, zipOf } from "../support/index.ts";

const EXAMPLES = join(import.meta.dirname, "../../examples");
const source = (path: string) => readFileSync(join(EXAMPLES, "tools", path), "utf8");

let author: Awaited<ReturnType<typeof newAuthor>>;
beforeAll(async () => {
  author = await newAuthor();
});

async function add(filename: string, content: string | Uint8Array = source(filename), fields = {}) {
  const { status, body } = await author.upload(filename, content, { generate_prompt: true, ...fields });
  expect(status, JSON.stringify(body)).toBe(201);
}

async function call(tool: string, args: string) {
  const code = `# tool: ${tool}\nimport json\nfrom ${tool} import ${tool}\nprint(json.dumps(${tool}(${args})))`;
  const { output, exitCode, files } = await runCode(fenced(code), { key: author.key });
  expect(exitCode, output).toBe(0);
  return { result: JSON.parse(/^[[{].*$/m.exec(output)[0]), files };
}

async function partOf(fileId: string, path: string) {
  return strFromU8(unzipSync(await download(fileId, author))[path]);
}

test("the README's block makes a deck in the brand's colours", async () => {
  await add("brand_deck.py");
  const [block] = /```python\n.*?```/s.exec(readFileSync(join(EXAMPLES, "README.md"), "utf8"));
  const { output, exitCode, files } = await runCode(block, { key: author.key });
  expect(exitCode, output).toBe(0);
  const slide = await partOf(files["third-quarter.pptx"], "ppt/slides/slide2.xml");
  for (const expected of ["Two new regions", '"0B4F4A"', '"F2A541"']) expect(slide).toContain(expected);
});

test("loan_schedule pays a loan off to the cent", async () => {
  await add("loan_schedule.py");
  const { result, files } = await call("loan_schedule", "1000, 12, months=2");
  // Interest is 10.00 on 1000.00, then 5.02 on the 502.49 that is left.
  expect(result).toEqual({ monthly_payment: "507.51", total_interest: "15.02", file: "loan-schedule.xlsx" });
  expect(await partOf(files[result.file], "xl/worksheets/sheet1.xml")).toMatch(/r="E3"[^>]*><v>0(\.0+)?</);
});

test("quote_shipping, zipped as a folder, finds its package and its rate card", async () => {
  const paths = globSync("quote_shipping/**/*.{py,csv}", { cwd: join(EXAMPLES, "tools") });
  await add("quote_shipping.zip", zipOf(Object.fromEntries(paths.map((path) => [path, source(path)]))));
  const { result } = await call("quote_shipping", '1.2, "europe", size_cm=(40, 30, 20)');
  expect(result).toEqual({ billable_kg: "5.0", price_eur: "20.00", days: "3-5" });
});

test("pseudonymize uses the secret that it was given", async () => {
  await author.addSecret("PSEUDONYM_KEY", "a key for this test");
  await add("pseudonymize.py", undefined, { declared_secrets: "PSEUDONYM_KEY" });
  const code = `person-${createHmac("sha256", "a key for this test").update("a@example.com").digest("hex").slice(0, 16)}`;
  const { result } = await call("pseudonymize", '["a@example.com", " A@Example.com", ""]');
  expect(result).toEqual([code, code, ""]);
});
