import { describe, expect, test } from "vitest";
import { newAuthor, TOOLS, typedSource } from "../support/index.ts";

const returning = (value: number) => typedSource({ body: `return Output(value=${value})` });

describe.concurrent("a typed tool", () => {
  test("goes from draft to a call", async () => {
    const author = await newAuthor();
    const source = typedSource({
      input: 'metres: float = Field(ge=0, description="A length")',
      output: "feet: float",
      body: 'print("converting")\nreturn Output(feet=round(input.metres / 0.3048, 1))',
    });
    const config = { type: "code", import_probes: [], egress: {} };
    const draft = await author.create(source, { name: "to_feet", description: "Converts", config });
    expect(draft).toMatchObject({
      code_src: source,
      config,
      latest_version: null,
      schema_stale: true,
      arg_schema: null,
    });
    const early = await author.post(`${TOOLS}/${draft.id}/run`, { sample_input: {}, confirm_side_effects: true });
    expect([early.status, early.body.error.code]).toEqual([409, "BUILD_REQUIRED"]);

    expect(await author.build(draft.id)).toMatchObject({ schema_stale: false, arg_schema: { required: ["metres"] } });
    expect(await author.test(draft.id, { metres: 3 })).toMatchObject({
      output: { feet: 9.8 },
      logs: "converting\n",
      error: null,
    });
    expect((await author.post(`${TOOLS}/to_feet/invoke`, {})).body.detail).toContain("has not been published");
    expect((await author.post(`${TOOLS}/${draft.id}/publish`)).body).toMatchObject({
      published: true,
      version_number: 1,
    });
    expect(await author.invoke("to_feet", { metres: 30 })).toMatchObject({
      status: "succeeded",
      output: { feet: 98.4 },
    });
    expect((await author.get(`${TOOLS}/${draft.id}/definition`)).body).toMatchObject({
      type: "function",
      function: {
        name: "to_feet",
        description: "Converts",
        parameters: { properties: { metres: { description: "A length" } } },
      },
    });
  });

  test("with no code starts from an example that works", async () => {
    const author = await newAuthor();
    const { id } = await author.built("");
    expect((await author.test(id, { name: "Ada" })).output).toEqual({ greeting: "Hello, Ada" });
  });

  test("is refused publication with each gate that failed", async () => {
    const author = await newAuthor();
    const { id } = await author.built(returning(1), { declared_secrets: ["B", "A"], argument_defaults: { typo: 1 } });
    const { status, body } = await author.post(`${TOOLS}/${id}/publish`);
    expect([status, body.published, body.version_number]).toEqual([409, false, null]);
    expect(body.checks.static.secrets_exist).toEqual({ passed: false, detail: "missing org secrets: A, B" });
    expect(body.detail.match(/\w+(?= \()/g)).toEqual(["secrets_exist", "config_valid", "green_run"]);
  });

  test.for([
    ["code", { code_src: returning(2) }, 409],
    ["defaults", { argument_defaults: { n: 2 } }, 409],
    ["description", { description: "new" }, 200],
  ])("must be run again, or not, after an edit of its %s", async ([, edit, status]) => {
    const author = await newAuthor();
    const { id } = await author.built(typedSource({ input: "n: int = 1" }));
    await author.test(id);
    await author.patch(`${TOOLS}/${id}`, edit);
    expect((await author.post(`${TOOLS}/${id}/publish`)).status).toBe(status);
  });

  test("keeps its versions: each can be called, made live, or restored as the draft", async () => {
    const author = await newAuthor();
    const { id } = await author.published(returning(1));
    const live = async (fields = {}) => (await author.invoke(id, {}, fields)).output.value;
    expect([await live(), await author.release(id)]).toEqual([1, 1]);
    for (const value of [2, 3]) {
      await author.patch(`${TOOLS}/${id}`, { code_src: returning(value) });
      expect([await live(), await author.release(id), await live()]).toEqual([value - 1, value, value]);
    }
    expect(await live({ version: 1 })).toBe(1);
    await author.post(`${TOOLS}/${id}/rollback`, { version: 2 });
    expect(await live()).toBe(2);
    expect((await author.get(`${TOOLS}/${id}/versions/1`)).body.snapshot_json.code_src).toBe(returning(1));
    expect((await author.post(`${TOOLS}/${id}/versions/1/restore`)).body.code_src).toBe(returning(1));

    expect((await author.delete(`${TOOLS}/${id}/versions/2`)).status).toBe(409);
    expect((await author.delete(`${TOOLS}/${id}/versions/3`)).body.latest_version).toBe(2);
    expect((await author.post(`${TOOLS}/${id}/invoke`, { version: 3 })).status).toBe(404);
    expect((await author.post(`${TOOLS}/${id}/publish`)).body.version_number).toBe(4);
    const { body: versions } = await author.get(`${TOOLS}/${id}/versions`);
    expect(versions.map((it) => [it.version_number, it.is_live])).toEqual([
      [4, true],
      [2, false],
      [1, false],
    ]);
  });

  test("that is deleted frees its name, and can be restored", async () => {
    const author = await newAuthor();
    const { id } = await author.published(returning(1), { name: "kept" });
    await author.invoke(id);
    expect((await author.post(TOOLS, { name: "kept", tool_type: "code" })).status).toBe(409);
    await author.delete(`${TOOLS}/${id}`);
    expect((await author.post(`${TOOLS}/${id}/invoke`, {})).status).toBe(404);
    expect((await author.get(`${TOOLS}?deleted=true`)).body).toMatchObject([{ id }]);
    const successor = await author.create(returning(2), { name: "kept" });
    expect((await author.post(`${TOOLS}/${id}/restore`)).status).toBe(409);
    await author.patch(`${TOOLS}/${successor.id}`, { name: "renamed" });
    await author.post(`${TOOLS}/${id}/restore`);
    expect((await author.invoke("kept")).output).toEqual({ value: 1 });
  });

  test("is listed by name, page or search", async () => {
    const author = await newAuthor();
    for (const name of ["c", "a", "b"]) await author.create("", { name, description: `Tool (${name}.*)` });
    const names = async (query: string) => (await author.get(`${TOOLS}?${query}`)).body.map((row) => row.name);
    expect(await names("limit=2&offset=1")).toEqual(["b", "c"]);
    expect(await names("name=c&name=A&name=a&name=none")).toEqual(["a", "c"]);
    expect([await names("search=(B.*"), await names("search=.%00")]).toEqual([["b"], []]);
  });

  test("is listed by whether it is published, or enabled by default", async () => {
    const author = await newAuthor();
    await author.create("", { name: "draft" });
    await author.published(returning(1), { name: "live" });
    await author.upload("usual.py", "def usual(): pass", { enable_by_default: true });
    const names = async (query: string) => (await author.get(`${TOOLS}?${query}`)).body.map((row) => row.name);
    expect(await names("published=true&limit=1")).toEqual(["live"]);
    expect(await names("published=false")).toEqual(["draft"]);
    expect(await names("enable_by_default=true")).toEqual(["usual"]);
    expect(await names("published=true&enable_by_default=false")).toEqual(["live"]);
  });

  test.for([
    [{ dependencies: ["a==1", "requests>=2"] }, "code.dependencies[1]", '"requests>=2" is a range'],
    [{ name: "end_call" }, "code.name", "is reserved"],
    [{ declared_secrets: ["LD_PRELOAD"] }, "code.declared_secrets[0]", "sandbox itself needs"],
    [{ colour: "red" }, "code.colour", "Extra inputs are not permitted"],
    [{ argument_defaults: [1] }, "code.argument_defaults", "must be an object"],
  ])("with %j is refused", async ([fields, path, message]) => {
    const { status, body } = await (await newAuthor()).post(TOOLS, { name: "a", tool_type: "code", ...fields });
    expect([status, body.error.code]).toEqual([422, "VALIDATION_FAILED"]);
    expect(body.error.fields).toEqual([{ path, message: expect.stringContaining(message) }]);
  });
});

describe.concurrent("at the same time,", () => {
  test("edits of different fields are all kept, and one that names its revision cannot overwrite another", async () => {
    const author = await newAuthor();
    const { id } = await author.create("");
    const edits = [{ description: "d" }, { name: "n" }, { code_src: "# c" }, { dependencies: ["six==1.16.0"] }];
    await Promise.all(edits.map((edit) => author.patch(`${TOOLS}/${id}`, edit)));
    expect((await author.get(`${TOOLS}/${id}`)).body).toMatchObject({ ...Object.assign({}, ...edits), revision: 5 });
    const rivals = await Promise.all(
      ["x", "y", "z"].map((description) => author.patch(`${TOOLS}/${id}`, { description, expected_revision: 5 })),
    );
    expect(rivals.map(({ status }) => status).sort()).toEqual([200, 409, 409]);
  });

  test("publishes make one version, and an edit among them never gets out untested", async () => {
    const author = await newAuthor();
    const { id } = await author.create("");
    for (let round = 1; round <= 8; round++) {
      await author.patch(`${TOOLS}/${id}`, { code_src: returning(round) });
      await author.build(id);
      await author.test(id);
      const publish = () => author.post(`${TOOLS}/${id}/publish`);
      await Promise.all([
        publish(),
        publish(),
        author.patch(`${TOOLS}/${id}`, { argument_defaults: {}, code_src: returning(0) }),
        publish(),
      ]);
    }
    const { body: versions } = await author.get(`${TOOLS}/${id}/versions`);
    const values = await Promise.all(
      versions.map(async (it) => (await author.invoke(id, {}, { version: it.version_number })).output.value),
    );
    expect(versions.map((it) => it.version_number).reverse()).toEqual(versions.map((_, index) => index + 1));
    expect(values.length).toBeGreaterThan(0);
    expect(values).not.toContain(0);
    expect(new Set(values).size).toBe(values.length);
  });
});
