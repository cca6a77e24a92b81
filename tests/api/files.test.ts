import { hash, randomBytes } from "node:crypto";
import { objectKeys } from "@toolyard/store";
import { parse } from "content-disposition";
import { expect, test } from "vitest";
import { api, connectToServers, fenced, newKey, runCode, sharedStack, toolRequest } from "../support/index.ts";
import { extraGateway, uploadForm } from "./services.ts";

async function newClient(url) {
  const { key, workspace } = await newKey();
  const client = api(key, url);
  const upload = async (...form) => (await client.post("/v1/files", uploadForm(...form))).body;
  const names = async (query = "") => (await client.get(`/v1/files${query}`)).body.data.map((file) => file.filename);
  return { ...client, key, workspace, upload, names };
}

test.each([0, 20 * 2 ** 20 + 1])("a file of %i bytes comes back as it was sent", async (bytes) => {
  const { upload, key } = await newClient();
  const content = randomBytes(bytes);
  const file = await upload(content, "a.bin", { purpose: "assistants" });
  expect(file).toMatchObject({ object: "file", bytes, filename: "a.bin", purpose: "assistants", expires_at: null });
  const url = `${sharedStack().urls.isolatedTool}/v1/files/${file.id}/content`;
  const response = await fetch(url, { headers: { authorization: `Bearer ${key}` } });
  expect(hash("sha256", await response.bytes())).toBe(hash("sha256", content));
});

test.each([
  ['Résumé 第3期; "v2" 50%.html', 'Résumé 第3期; "v2" 50%.html'],
  ["../../up.txt", "up.txt"],
])("a file named %j is saved by a browser as %j, and never shown", async (sent, kept) => {
  const { upload, get } = await newClient();
  const file = await upload("<b>", sent);
  const { headers } = await get(`/v1/files/${file.id}/content`);
  expect(file.filename).toBe(kept);
  expect(parse(headers.get("content-disposition"))).toEqual({ type: "attachment", parameters: { filename: kept } });
  expect(headers.get("content-type")).toBe("application/octet-stream");
  expect(headers.get("x-content-type-options")).toBe("nosniff");
});

test("the list is filtered, ordered and paged, also after a deleted file", async () => {
  const { upload, names, get, delete: remove } = await newClient();
  const files = [await upload("", "a"), await upload("", "b", { purpose: "batch" }), await upload("", "c")];
  expect(await names()).toEqual(["c", "b", "a"]);
  expect(await names("?purpose=batch")).toEqual(["b"]);
  const page = (await get("/v1/files?order=asc&limit=2")).body;
  expect(page).toMatchObject({ first_id: files[0].id, last_id: files[1].id, has_more: true });
  await remove(`/v1/files/${page.last_id}`);
  expect(await names(`?order=asc&after=${page.last_id}`)).toEqual(["c"]);
  expect(await names(`?after=${page.last_id}`)).toEqual(["a"]);
});

test("deleting removes the stored bytes", async () => {
  const { upload, get, delete: remove, workspace } = await newClient();
  await using servers = await connectToServers();
  const { id } = await upload("x");
  const stored = () => servers.store.get(objectKeys.file(workspace, id));
  expect(String(await stored())).toBe("x");
  expect((await remove(`/v1/files/${id}`)).body).toEqual({ id, object: "file", deleted: true });
  expect((await get(`/v1/files/${id}`)).status).toBe(404);
  await expect(stored()).rejects.toMatchObject({ code: "not_found" });
});

test("an expired file is gone", async () => {
  const { upload, get, names } = await newClient();
  const file = await upload("x", "a", { "expires_after[anchor]": "created_at", "expires_after[seconds]": "3600" });
  expect(file.expires_at).toBe(file.created_at + 3600);
  await using servers = await connectToServers();
  await servers.database.collection("files").updateOne({ id: file.id }, { $set: { expires_at: new Date(1000) } });
  expect(await get(`/v1/files/${file.id}/content`)).toMatchObject({
    status: 404,
    body: { detail: expect.stringContaining("expired") },
  });
  expect(await names()).toEqual([]);
});

test("another workspace's files answer 404 everywhere", async () => {
  const [owner, other] = [await newClient(), await newClient(sharedStack().urls.tool)];
  const { files } = await runCode(fenced("echo made > made.txt", "sh"), { key: owner.key });
  for (const id of [(await owner.upload("x")).id, files["made.txt"]]) {
    const answers = [
      await other.get(`/v1/files/${id}`),
      await other.get(`/v1/files/${id}/content`),
      await other.get(`/v1/files?after=${id}`),
      await other.delete(`/v1/files/${id}`),
      await other.post("/v1/chat/completions", toolRequest(fenced("1"), { agent_files: [id] })),
    ];
    expect(answers.map(({ status }) => status)).toEqual([404, 404, 404, 404, 404]);
    expect((await owner.get(`/v1/files/${id}/content`)).status).toBe(200);
  }
  expect(await other.names()).toEqual([]);
});

test("two input files with one name are refused, but one file named twice is not", async () => {
  const { upload, post, key } = await newClient(sharedStack().urls.tool);
  const ids = [(await upload("1")).id, (await upload("2")).id];
  const message = fenced("cat a.txt", "sh");
  const { status, body } = await post("/v1/chat/completions", toolRequest(message, { agent_files: ids }));
  expect([status, body.detail]).toEqual([400, expect.stringContaining("named a.txt")]);
  expect((await runCode(message, { key, agent_files: [ids[0], ids[0]] })).output).toBe("1");
});

test("a bad upload names its cause and leaves nothing", async () => {
  await using gateway = await extraGateway({ TOOLYARD_MAX_FILE_BYTES: "1024" });
  const { post, names, upload } = await newClient(gateway.urls.tool);
  const asForm = { headers: { "content-type": "multipart/form-data; boundary=b" } };
  const cutShort = '--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\nabc';
  const refusals = [
    [[uploadForm("x".repeat(1025))], 413, "1 KiB (TOOLYARD_MAX_FILE_BYTES)"],
    [[uploadForm("x".repeat(900_000))], 413, "TOOLYARD_MAX_FILE_BYTES"],
    [[uploadForm(Buffer.alloc(9_000_000))], 413, "TOOLYARD_MAX_FILE_BYTES"],
    [[uploadForm("x", "a", { purpose: "fun" })], 400, "purpose"],
    [[uploadForm("x", "a", { "expires_after[seconds]": "5" })], 400, "expires_after[seconds]"],
    [[uploadForm("x", "a", { file: new File(["y"], "b") })], 400, "exactly one file"],
    [[uploadForm("x", "..")], 400, "file name"],
    [[uploadForm("x", "雪".repeat(86))], 400, "255 bytes"],
    [[new FormData()], 400, /exactly one file|cannot be read/],
    [[cutShort, asForm], 400, "cannot be read"],
    [["x", { headers: { "content-type": "multipart/form-data" } }], 400, "cannot be read"],
    [[{ file: "x" }], 415, "multipart/form-data"],
  ];
  for (const [request, status, cause] of refusals) {
    const answer = await post("/v1/files", ...request);
    expect(answer.body.detail).toMatch(cause);
    expect(answer.status, answer.body.detail).toBe(status);
  }
  await upload("x".repeat(1024), "fits");
  expect(await names()).toEqual(["fits"]);
});
