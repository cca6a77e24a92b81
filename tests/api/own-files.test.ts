import { expect, test } from "vitest";
import { runs, startAgents } from "../agents/scripted-agents.ts";
import { download, fenced, fileForm, newAuthor, upload } from "../support/index.ts";

const idsOf = ({ body }) => body.data.map(({ id }) => id).sort();

async function mcp(http, method: string, params = {}) {
  const headers = { accept: "application/json, text/event-stream" };
  const { body } = await http.post("/mcp", { jsonrpc: "2.0", id: 1, method, params }, { headers });
  return typeof body === "string" ? body : JSON.stringify(body);
}

test("a key with only `chat` reaches none of others' files and containers", async () => {
  const other = await newAuthor();
  const chatter = await newAuthor({ workspace: other.workspace, scopes: ["chat"] });
  await other.upload("show.py", "def show(): return open('private.txt').read()");
  await other.post("/v1/agents", { name: "helper" });
  const uploaded = await upload("private.txt", "private words", other);
  const produced = (await other.run(fenced("echo private words > made.txt", "sh"))).files["made.txt"];
  const box = (await other.post("/v1/containers", { name: "box", file_ids: [uploaded] })).body.id;
  const inBox = `/v1/containers/${box}/files`;
  const [entry] = idsOf(await other.get(inBox));
  const ownBox = (await chatter.post("/v1/containers", { name: "own" })).body.id;
  await using agents = await startAgents(() => "Done.");

  const attempts = [produced, uploaded].flatMap((id) => [
    chatter.get(`/v1/files/${id}`),
    chatter.get(`/v1/files/${id}/content`),
    chatter.get(`/v1/files?after=${id}`),
    chatter.delete(`/v1/files/${id}`),
    chatter.post("/v1/containers", { name: "copy", file_ids: [id] }),
    chatter.post(`/v1/containers/${ownBox}/files`, { file_id: id }),
    agents.post(chatter, "Read it.", { agent_files: [id] }),
  ]);
  attempts.push(
    ...[`/v1/containers/${box}`, inBox, `${inBox}/${entry}`, `${inBox}/${entry}/content`].map((it) => chatter.get(it)),
    ...[`/v1/containers/${box}`, `${inBox}/${entry}`].map((it) => chatter.delete(it)),
    chatter.post(inBox, fileForm("private.txt", "overwritten")),
    chatter.post("/v1/agents/helper/calls", { arguments: {}, container: box }),
    agents.post(chatter, "Read it.", { container: box }),
  );
  expect((await Promise.all(attempts)).map(({ status }) => status)).toEqual(attempts.map(() => 404));
  expect(idsOf(await chatter.get("/v1/files"))).toEqual([]);
  expect(idsOf(await chatter.get("/v1/containers"))).toEqual([ownBox]);

  const overMcp = (http) =>
    Promise.all([
      mcp(http, "resources/list"),
      mcp(http, "resources/read", { uri: `toolyard://files/${uploaded}` }),
      mcp(http, "tools/call", { name: "show", arguments: { arguments: {}, files: [uploaded] } }),
    ]).then((answers) => answers.map((it) => it.includes("private")));
  expect(await overMcp(chatter)).toEqual([false, false, false]);
  expect(await overMcp(other)).toEqual([true, true, true]);
  expect((await other.get(`${inBox}/${entry}/content`)).body).toBe("private words");
});

test("it shares its own with the keys of its owner, and with those that see every job", async () => {
  const colleague = await newAuthor();
  const { workspace } = colleague;
  const [first, second] = await Promise.all([0, 1].map(() => newAuthor({ workspace, scopes: ["chat"], owner: "ada" })));
  const uploaded = await upload("in.txt", "words", first);
  const container = (await first.post("/v1/containers", { name: "box" })).body.id;
  await using agents = await startAgents([runs("open('out.txt', 'w').write(open('in.txt').read().upper())"), "Done."]);
  const { files } = await agents.chat(first, "Shout.", { agent_files: [uploaded], container });

  for (const key of [first, second, colleague]) {
    expect(String(await download(files["out.txt"], key))).toBe("WORDS");
    expect(idsOf(await key.get("/v1/files"))).toEqual([uploaded, files["out.txt"]].sort());
    expect(idsOf(await key.get(`/v1/containers/${container}/files`))).toHaveLength(2);
  }
  expect((await first.delete(`/v1/files/${files["out.txt"]}`)).status).toBe(200);
});
