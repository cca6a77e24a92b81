import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "minio";
import { beforeAll, describe, expect, test } from "vitest";
import {
  api,
  download,
  fenced,
  runCode,
  type Stack,
  sharedStack,
  startStack,
  TOOLS,
  temporaryFolder,
} from "../support/index.ts";
import { SETTINGS, toolyard } from "./fixture.ts";

const FIXTURES = join(import.meta.dirname, "fixtures");

describe.for(readdirSync(FIXTURES))("a data folder of version %s", (version) => {
  const { key, revokedKey, ids, answers } = JSON.parse(readFileSync(join(FIXTURES, version, "contents.json"), "utf8"));
  let stack: Stack;
  let http: ReturnType<typeof api>;

  beforeAll(async () => {
    await using starting = new AsyncDisposableStack();
    const home = starting.use(await temporaryFolder()).path;
    await toolyard("restore", join(FIXTURES, version, "backup.tar.gz"), home);
    stack = starting.use(await startStack({ ...SETTINGS, TOOLYARD_HOME: home }));
    http = api(key, stack.urls.agent);
    const resources = starting.move();
    return () => resources.disposeAsync();
  });

  // These come first, since the tests that run code add to the lists. An answer may gain fields.
  test.for(Object.keys(answers))("%s answers as it did", async (path) => {
    expect((await http.get(path)).body).toMatchObject(answers[path]);
  });

  test("a key keeps its workspace, and a revoked one stays revoked", async () => {
    expect((await http.get("/v1/keys")).body.data).toMatchObject([{ workspace: "kept" }]);
    expect((await api(revokedKey, stack.urls.agent).get("/v1/files")).status).toBe(401);
  });

  test("MinIO has a random access key, and no longer knows the old one", async () => {
    const { TOOLYARD_S3_URL, TOOLYARD_S3_ACCESS_KEY, TOOLYARD_S3_SECRET_KEY: secretKey } = stack.settings;
    const ofNewFolder = sharedStack().settings.TOOLYARD_S3_ACCESS_KEY;
    for (const it of [TOOLYARD_S3_ACCESS_KEY, ofNewFolder]) expect(it).toMatch(/^[0-9a-f]{48}$/);
    expect(TOOLYARD_S3_ACCESS_KEY).not.toBe(ofNewFolder);
    const { hostname: endPoint, port } = new URL(TOOLYARD_S3_URL);
    const s3 = new Client({ endPoint, port: Number(port), useSSL: false, accessKey: "toolyard", secretKey });
    await expect(s3.listBuckets()).rejects.toMatchObject({ code: "InvalidAccessKeyId" });
  });

  test("uploaded, produced and containers' files have their bytes", async () => {
    const produced = answers["/v1/files"].data.find((it) => it.filename === "made.txt");
    expect(String(await download(ids.file, { stack, key }))).toBe("uploaded\n");
    expect(String(await download(produced.id, { stack, key }))).toBe("produced");

    const files = `/v1/containers/${ids.container}/files`;
    const read = async ({ id, path }) => [path, (await http.get(`${files}/${id}/content`)).body];
    expect(Object.fromEntries(await Promise.all(answers[files].data.map(read)))).toEqual({
      "/mnt/data/notes é.txt": "uploaded\n",
      "/mnt/data/out/result.txt": "saved\n",
    });
  });

  test("a key with only `chat` opens the files and containers of its owner, and no others", async () => {
    const [{ owner }] = (await http.get("/v1/keys")).body.data;
    const paths = [
      ...answers["/v1/files"].data.map(({ id }) => `/v1/files/${id}/content`),
      `/v1/containers/${ids.container}/files`,
    ];
    for (const [name, status] of [
      [owner, 200],
      ["someone else", 404],
    ]) {
      const { key } = (await http.post("/v1/keys", { name, owner: name, scopes: ["chat"] })).body;
      for (const path of paths) expect((await api(key, stack.urls.agent).get(path)).status, path).toBe(status);
    }
  });

  test.for([
    [1, "Hello"],
    [2, "Welcome"],
  ])("version %i of the typed tool runs, and reads its secret", async ([version, word]) => {
    const { body } = await http.post(`${TOOLS}/${ids.typedTool}/invoke`, { version, arguments: { name: "Ada" } });
    expect(body).toMatchObject({ output: { value: `${word} Ada FAKE-SECRET-VALUE` } });
  });

  test("the general tool runs, and reads its secret", async () => {
    const { output } = await runCode(fenced('# tool: shout\nfrom shout import shout\nprint(shout("hi"))'), {
      stack,
      key,
    });
    expect(output).toContain("HI FAKE-SECRET-VALUE");
  });

  test("the agent takes a new call", async () => {
    const { body } = await http.post(`/v1/agents/${ids.agent}/calls`, { arguments: { who: "Bo" } });
    expect(body).toMatchObject({ agent_id: ids.agent, status: "active" });
  });
});
