import { describe, expect, test } from "vitest";
import { fenced, fileForm, newAuthor, SECRETS, TOOLS, typedSource, zipOf } from "../support/index.ts";

const fee = (value: string) => `def fee():\n    return ${value}\n`;
const STALE = { status: 409, body: { error: { param: "expected_revision" } } };
/** The helpers have no PUT of their own. */
const PUT = { method: "PUT" };

describe.concurrent("a stale expected_revision is refused, and nothing changes, by", () => {
  test.for(["code", "general_code"])("restoring a version of a %s tool", async (tool_type) => {
    const author = await newAuthor();
    if (tool_type === "code") await author.published(typedSource(), { name: "fee" });
    else await author.upload("fee.py", fee("1"));
    await author.patch(`${TOOLS}/fee`, { description: "A colleague's" });
    const restore = `${TOOLS}/fee/versions/1/restore`;
    expect(await author.post(`${restore}?expected_revision=1`)).toMatchObject(STALE);
    expect(await author.post(restore, { expected_revision: 1 })).toMatchObject(STALE);
    expect(await author.post(`${TOOLS}/fee/publish`, { expected_revision: 1 })).toMatchObject(STALE);
    expect((await author.get(`${TOOLS}/fee`)).body.description).toBe("A colleague's");
    expect((await author.post(`${restore}?expected_revision=2`)).body).toMatchObject({ description: "", revision: 3 });
  });

  test.for(["PATCH", "PUT"])("%s of an agent", async (method) => {
    const author = await newAuthor();
    await author.post("/v1/agents", { name: "clerk" });
    const save = (system_prompt: string) =>
      author.post("/v1/agents/clerk", { name: "clerk", system_prompt, expected_revision: 1 }, { method });
    const first = await save("First");
    expect([first.status, Object.keys(first.body)]).toEqual([200, expect.not.arrayContaining(["expected_revision"])]);
    expect(await save("Second")).toMatchObject(STALE);
    expect((await author.get("/v1/agents/clerk")).body).toMatchObject({ system_prompt: "First", revision: 2 });
  });

  test("a new value in the vault", async () => {
    const author = await newAuthor();
    await author.addSecret("REGION", "north", "variable");
    const save = (value: string) => author.patch(`${SECRETS}/REGION`, { value, expected_revision: 1 });
    expect([await save("south"), await save("west")]).toMatchObject([{ status: 200 }, STALE]);
    expect((await author.get(`${SECRETS}/REGION`)).body.value).toBe("south");
  });

  test("h2oGPTe's PUT", async () => {
    const author = await newAuthor();
    await author.upload("fee.py", fee("1"));
    await author.patch(`${TOOLS}/fee`, { code_src: fee("2") });
    const withFile = (expected_revision: number) => fileForm("fee.py", fee("3"), { expected_revision });
    const withoutFile = withFile(1);
    withoutFile.delete("file");
    const put = async (form) => (await author.post("/api/v1/agents/custom_tools/fee", form, PUT)).status;
    expect([await put(withFile(1)), await put(withoutFile), await put(withFile(2))]).toEqual([409, 409, 200]);
  });

  test("an upload of several tools, of which only the last was edited", async () => {
    const author = await newAuthor();
    const zip = (value: string) => zipOf({ "a.py": `def a(): return ${value}`, "fee.py": fee(value) });
    await author.upload("both.zip", zip("1"), { unzip: true });
    await author.patch(`${TOOLS}/fee`, { description: "Edited" });
    const fields = { unzip: true, replace: true, expected_revision: 1 };
    expect(await author.upload("both.zip", zip("2"), fields)).toMatchObject(STALE);
    expect((await author.get(`${TOOLS}/a`)).body.revision).toBe(1);
  });

  test("an upload whose tool has been renamed", async () => {
    const author = await newAuthor();
    await author.upload("fee.py", fee("1"));
    await author.patch(`${TOOLS}/fee`, { name: "shipping" });
    expect(await author.upload("fee.py", fee("2"), { replace: true, expected_revision: 1 })).toMatchObject(STALE);
  });
});

test.concurrent.for([false, true])("one .py cannot take the place of a ZIP's files (unzip: %s)", async (unzip) => {
  const author = await newAuthor();
  const source = fee('open(__file__.replace("fee.py", "rates.csv")).read()');
  await author.upload("fee.zip", zipOf({ "fee.py": source, "rates.csv": "7" }), { unzip });
  const refusal = { status: 409, body: { detail: expect.stringContaining("rates.csv") } };
  expect(await author.upload("fee.py", source, { replace: true })).toMatchObject(refusal);
  expect((await author.post("/api/v1/agents/custom_tools/fee", fileForm("fee.py", source), PUT)).status).toBe(409);
  expect((await author.run(fenced("# tool: fee\nfrom fee import fee\nprint(fee())"))).output).toBe("7\n");

  expect((await author.upload("fee.zip", zipOf({ "fee.py": fee("1") }), { replace: true })).status).toBe(201);
  expect((await author.upload("fee.py", fee("2"), { replace: true })).status).toBe(201);
});

test("an expected_revision in the wrong place is refused, not passed over", async () => {
  const author = await newAuthor();
  await author.upload("fee.py", fee("1"));
  const refused = await author.patch(`${TOOLS}/fee?expected_revision=0`, { description: "Stale" });
  expect(refused).toMatchObject({ status: 400, body: { error: { param: "expected_revision" } } });
  expect((await author.get(`${TOOLS}/fee`)).body.description).not.toBe("Stale");
});
