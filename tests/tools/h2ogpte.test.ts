import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import { fenced, newAuthor, runCode, SECRETS, TOOLS, typedSource, zipOf } from "../support/index.ts";

const CUSTOM = "/api/v1/agents/custom_tools";
const KEYS = "/api/v1/agents/keys";
const LINKS = "/api/v1/agents/tool_association";
const PEEK = "import os\ndef peek():\n    return [len(os.environ.get(name, '')) for name in ('TOKEN', 'OTHER')]\n";

function toolForm(args: unknown = {}, { content = PEEK, name = "peek.py", ...fields } = {}) {
  const form = new FormData();
  const tool_args = typeof args === "string" ? args : JSON.stringify(args);
  for (const entry of Object.entries({ tool_type: "general_code", tool_args, ...fields })) form.set(...entry);
  if (content) form.set("file", new Blob([content]), name);
  return form;
}

async function addPeek(author, args = {}) {
  const { status, body } = await author.post(CUSTOM, toolForm({ system_prompt: "Call peek.", ...args }));
  expect(status, JSON.stringify(body)).toBe(201);
  return body[0].agent_custom_tool_id;
}

async function addKey(author, name: string, value: string, type = "private") {
  const { status, body } = await author.post(KEYS, { name, type, value });
  expect(status, JSON.stringify(body)).toBe(200);
  return body.id;
}

const put = (author, id: string, form: FormData) => author.post(`${CUSTOM}/${id}`, form, { method: "PUT" });
const peek = async ({ key }) =>
  (await runCode(fenced("# tool: peek\nfrom peek import peek\nprint(peek())"), { key })).output;

test("a tool is added with a drafted prompt, listed, run, downloaded and deleted", async () => {
  const author = await newAuthor();
  const typed = await author.create(typedSource());
  const id = await addPeek(author, { tool_name: "peek.py", system_prompt: null, tool_usage_mode: ["runner"] });
  const tool_args = {
    tool_name: "peek",
    enable_by_default: true,
    system_prompt: expect.stringContaining("# tool: peek"),
  };
  const listed = { id, tool_name: "peek", tool_type: "general_code", owner_email: author.id, tool_args };
  expect((await author.get(CUSTOM)).body).toMatchObject([listed]);
  expect((await author.get(`${CUSTOM}/${id}`)).body).toMatchObject({ ...listed, file_name: "peek.py" });
  expect(await peek(author)).toContain("[0, 0]");
  expect((await author.get(`${CUSTOM}/${id}/download`)).body).toBe(PEEK);

  expect((await author.post(CUSTOM, toolForm({ system_prompt: "Again." }))).status).toBe(409);
  expect((await author.delete(`${CUSTOM}/${id},${typed.id}`)).status).toBe(404);
  expect((await author.delete(`${CUSTOM}/${id},${id}`)).body).toEqual({ count: 1 });
  expect((await author.get(TOOLS)).body).toMatchObject([{ id: typed.id }]);
});

test("an archive is unzipped into tools, and its name can come from the form", async () => {
  const author = await newAuthor();
  const content = zipOf({ "one.py": "def one(): pass", "two.py": "def two(): pass" });
  const args = { should_unzip: true, enable_by_default: false, system_prompt: "Call it." };
  expect((await author.post(CUSTOM, toolForm(args, { content, name: "file", filename: "a.zip" }))).body).toHaveLength(
    2,
  );
  expect((await author.get(CUSTOM)).body).toMatchObject([
    { tool_name: "one", tool_args: { enable_by_default: false } },
    { tool_name: "two" },
  ]);
});

test("a refusal names its cause where h2oGPTe's clients look, and stores nothing", async () => {
  const author = await newAuthor();
  for (const [form, cause] of [
    [toolForm({}, { tool_type: "remote_mcp", content: "" }), 'must be "general_code"'],
    [toolForm("{oops"), "tool_args is not valid JSON"],
    [toolForm({ should_unzip: 3 }), "tool_args.should_unzip"],
    [toolForm({}, { content: "", custom_tool_path: "peek.py" }), "file"],
  ]) {
    expect((await author.post(CUSTOM, form)).body).toMatchObject({
      code: 400,
      message: expect.stringContaining(cause),
    });
  }
  expect((await author.get(CUSTOM)).body).toEqual([]);
});

test("keys have free-form names, which may repeat and change, and their values are never shown", async () => {
  const author = await newAuthor();
  const names = ["TOKEN", "TOKEN", "PATH", "clé de démo", "鍵", "x".repeat(200), "7"];
  const ids = [];
  for (const name of names) ids.push(await addKey(author, name, "hidden-value"));
  const { body: keys } = await author.get(KEYS);
  expect(keys.map(({ name }) => name).sort()).toEqual(names.toSorted());
  expect(JSON.stringify(keys)).not.toContain("hidden-value");
  expect((await author.get(`${SECRETS}/TOKEN`)).body.id).toBe(ids[0]);

  await author.post(`${KEYS}/${ids[3]}`, { name: "Demo", type: "shared" });
  expect((await author.post(`${KEYS}/${ids[3]}`, { value: "new" })).body).toMatchObject({
    name: "Demo",
    type: "shared",
  });
  const colleague = await newAuthor({ workspace: author.workspace, owner: "colleague" });
  expect((await colleague.get(KEYS)).body).toMatchObject([{ name: "Demo" }]);
  await addPeek(colleague);
  expect((await colleague.post(LINKS, { tool: "peek", keys: [{ name: "TOKEN", key_id: ids[3] }] })).status).toBe(403);

  expect((await author.delete(`${KEYS}/${ids[0]},${randomUUID()}`)).status).toBe(404);
  expect((await author.delete(`${KEYS}/${ids.join(",")}`)).status).toBe(204);
  expect((await author.get(SECRETS)).body).toEqual([]);
});

test("associations add up, outlive a new file, and can be taken away", async () => {
  const author = await newAuthor();
  const id = await addPeek(author, { description: "Peeks", enable_by_default: false });
  const key_id = await addKey(author, "TOKEN", "12345678");
  const link = async (name: string) => (await author.post(LINKS, { tool: "peek", keys: [{ name, key_id }] })).body;
  const { keys } = await link("TOKEN");
  await link("OTHER");
  expect(await peek(author)).toContain("[8, 8]");
  expect((await author.delete(`${KEYS}/${key_id}`)).status).toBe(409);

  expect((await put(author, id, toolForm({}, { content: PEEK.replace("[len", "[-len") }))).status).toBe(200);
  expect((await put(author, id, toolForm({ system_prompt: "New." }, { content: "" }))).status).toBe(200);
  const kept = { description: "Peeks", enable_by_default: false, system_prompt: "New." };
  expect((await author.get(`${CUSTOM}/${id}`)).body.tool_args).toMatchObject(kept);

  expect((await author.delete(`${LINKS}/${keys[0].associate_id}`)).body).toEqual({ count: 1 });
  expect((await author.get(LINKS)).body).toMatchObject([{ tool: "peek", keys: [{ name: "OTHER", key_id }] }]);
  expect(await peek(author)).toContain("[0, -8]");
});

test("changing one association does not approve someone else's edit for the others", async () => {
  const author = await newAuthor();
  const id = await addPeek(author);
  const token = { name: "TOKEN", key_id: await addKey(author, "first", "12345678") };
  const other = { name: "OTHER", key_id: await addKey(author, "second", "123456789") };
  await author.post(LINKS, { tool: "peek", keys: [token] });
  const colleague = await newAuthor({ workspace: author.workspace, owner: "colleague" });
  await put(colleague, id, toolForm({}, { content: `${PEEK}# edited\n` }));

  expect((await author.post(LINKS, { tool: "peek", keys: [other] })).status).toBe(409);
  expect((await author.post(LINKS, { tool: "peek", keys: [token, other] })).status).toBe(200);
  expect(await peek(author)).toContain("[8, 9]");
});
