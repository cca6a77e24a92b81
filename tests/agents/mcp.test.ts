import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { beforeAll, expect, test } from "vitest";
import { api, newAuthor, newKey, sharedStack, typedSource } from "../support/index.ts";

const url = () => `${sharedStack().urls.agent}/mcp`;

async function connect({ key }) {
  const client = new Client({ name: "test", version: "1" });
  const requestInit = { headers: { authorization: `Bearer ${key}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(url()), { requestInit }));
  return Object.assign(client, { [Symbol.asyncDispose]: () => client.close() });
}

let author: Awaited<ReturnType<typeof newAuthor>>;

beforeAll(async () => {
  author = await newAuthor();
  const source = typedSource({ input: "n: int", output: "value: int", body: "return Output(value=2 * input.n)" });
  await author.published(source, { name: "double" }, { n: 1 });
  await author.create(source, { name: "unpublished" });
  await author.upload(
    "note.py",
    "async def note(text):\n    open('note.bin', 'wb').write(text.encode() + bytes(1))\n    return {'saved': text}",
  );
  await author.addSecret("TOKEN", "hidden-value");
  await author.upload("guarded.py", "def guarded(): pass", { declared_secrets: "TOKEN" });
});

test("each key is offered, and can call, only what it may use", async () => {
  for (const [scopes, names] of [
    [["chat"], ["double", "note"]],
    [["execute"], ["run_code", "note"]],
  ]) {
    await using client = await connect(await newKey({ workspace: author.workspace, scopes }));
    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(names);
    for (const [name, given] of Object.entries({
      double: { n: 1 },
      note: { arguments: { text: "" } },
      guarded: {},
      run_code: { code: "" },
    })) {
      const { isError } = await client.callTool({ name, arguments: given }).catch(() => ({ isError: true }));
      expect(!isError, `${scopes} calls ${name}`).toBe(names.includes(name));
    }
  }
});

test("the TypeScript client calls tools of each kind, and reads their files", async () => {
  await using client = await connect(author);
  expect((await client.listTools()).tools[1]).toMatchObject({
    inputSchema: { required: ["n"] },
    outputSchema: { required: ["value"] },
  });
  expect((await client.callTool({ name: "double", arguments: { n: 4 } })).structuredContent).toEqual({ value: 8 });
  expect(await client.callTool({ name: "double", arguments: { n: "x" } })).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining("integer") }],
  });
  await expect(client.callTool({ name: "doubel" })).rejects.toThrow("Near names: double");

  const [said, link] = (await client.callTool({ name: "note", arguments: { arguments: { text: 'é")' } } })).content;
  expect([JSON.parse(said.text), link.name]).toEqual([{ saved: 'é")' }, "note.bin"]);
  expect((await client.readResource(link)).contents[0].blob).toBe(Buffer.from('é")\0').toString("base64"));
  expect((await client.listResources()).resources).toContainEqual(expect.objectContaining({ uri: link.uri }));
  const ran = await client.callTool({
    name: "run_code",
    arguments: { language: "sh", code: "wc -c < note.bin; exit 2", files: [link.uri] },
  });
  expect(ran).toMatchObject({ isError: true, content: [{ text: "5\nExit code 2" }] });

  await using stranger = await connect(await newKey());
  await expect(stranger.readResource(link)).rejects.toThrow(link.uri.split("/").at(-1));
});

test("the Python client lists and calls tools", { timeout: 180_000 }, async () => {
  const { stdout } = await promisify(execFile)(
    "uv",
    ["run", "--quiet", "--script", "examples/agents/mcp_client.py", "double", '{"n": 9007199254740993}'],
    {
      env: { ...process.env, TOOLYARD_URL: sharedStack().urls.agent, TOOLYARD_KEY: author.key },
    },
  );
  expect(stdout).toBe("run_code, double, guarded, note\n{'value': 18014398509481986}\n");
});

test("a foreign page and a missing key are refused", async () => {
  const ping = { jsonrpc: "2.0", id: 1, method: "ping" };
  const statusOf = async (key, origin) =>
    (await api(key).post("/mcp", ping, { headers: { origin, accept: "application/json, text/event-stream" } })).status;
  expect(await statusOf(author.key, "http://localhost:3000")).toBe(200);
  expect(await statusOf(author.key, "https://evil.example")).toBe(403);
  expect(await statusOf(undefined, "http://localhost:3000")).toBe(401);
});
