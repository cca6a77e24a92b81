import { expect, test } from "vitest";
import {
  api,
  connectToServers,
  fenced,
  newKey,
  sharedStack,
  startStack,
  temporaryFolder,
  toolRequest,
  until,
} from "../support/index.ts";
import { extraGateway } from "./services.ts";

const admin = () => api(sharedStack().adminKey);
const listed = async (client) => (await client.get("/v1/keys")).body.data;
const statusWith = async (key, url) => (await api(key, url).get("/v1/models")).status;

test("a key is shown once, stored hashed, and listed with its last use", async () => {
  const { id, key, workspace } = await newKey({ name: "ci", owner: "builds", scopes: ["execute"] });
  const row = async () => (await listed(admin())).find((it) => it.id === id);
  expect(await row()).toMatchObject({
    name: "ci",
    owner: "builds",
    workspace,
    scopes: ["execute"],
    last_used_at: null,
  });
  expect(await statusWith(key)).toBe(200);
  expect((await row()).last_used_at).toBeGreaterThanOrEqual((await row()).created_at);

  await using servers = await connectToServers();
  const stored = await servers.database.collection("keys").findOne({ _id: id });
  expect(stored.name).toBe("ci");
  expect(JSON.stringify([stored, await row()])).not.toContain(key);
});

test("revoking takes effect at once, and reaches other gateways before their cache runs out", async () => {
  await using other = await extraGateway();
  const { id, key } = await newKey();
  expect([await statusWith(key), await statusWith(key, other.urls.tool)]).toEqual([200, 200]);
  expect((await admin().delete(`/v1/keys/${id}`)).body).toEqual({ id, object: "key", deleted: true });
  expect(await statusWith(key)).toBe(401);
  await until(async () => (await statusWith(key, other.urls.tool)) === 401, { timeoutMs: 10_000 });
  expect((await admin().delete(`/v1/keys/${id}`)).status).toBe(404);
});

test("a key stops working when it expires", async () => {
  const { key } = await newKey({ expires_at: new Date(Date.now() + 3000).toISOString() });
  expect(await statusWith(key)).toBe(200);
  await until(async () => (await statusWith(key)) === 401, { timeoutMs: 10_000 });
  expect((await api(key).get("/v1/models")).body.detail).toContain("expired");
});

test.each([
  [{ scopes: ["root"] }, "scopes[0]"],
  [{ scopes: [] }, "scopes"],
  [{ workspace: "a.>" }, "workspace"],
  [{ expires_at: 5 }, "expires_at"],
  [{ expires_at: 4_000_000_000_000 }, "expires_at"],
  [{ expires: 4_000_000_000 }, "expires"],
])("a key with %j is refused", async (fields, named) => {
  const { status, body } = await admin().post("/v1/keys", { name: "a", scopes: ["chat"], ...fields });
  expect([status, body.detail]).toEqual([400, expect.stringContaining(named)]);
});

test("an admin of another workspace than the default one stays inside it", async () => {
  const [own, foreign] = [await newKey({ scopes: ["admin"] }), await newKey()];
  const client = api(own.key);
  const made = await client.post("/v1/keys", { name: "a", scopes: ["chat"] });
  expect(made.body.workspace).toBe(own.workspace);
  expect((await listed(client)).map(({ id }) => id).sort()).toEqual([own.id, made.body.id].sort());
  expect((await client.post("/v1/keys", { name: "a", scopes: ["chat"], workspace: "default" })).status).toBe(403);
  expect((await client.delete(`/v1/keys/${foreign.id}`)).status).toBe(404);
  expect(await statusWith(foreign.key)).toBe(200);
});

test("running code takes the execute scope", async () => {
  const { key } = await newKey({ scopes: ["chat", "configure", "admin"] });
  const { status, body } = await api(key, sharedStack().urls.tool).post(
    "/v1/chat/completions",
    toolRequest(fenced("1")),
  );
  expect([status, body.detail]).toEqual([403, expect.stringContaining('"execute"')]);
});

test("keys from the settings keep their ids, and stop working once they are taken out", async () => {
  await using home = await temporaryFolder();
  const start = (keys) => startStack({ TOOLYARD_HOME: home.path, H2OGPT_H2OGPT_API_KEYS: keys });
  const fromList = async ({ adminKey, urls }) =>
    (await listed(api(adminKey, urls.agent))).filter((key) => key.setting === "H2OGPT_H2OGPT_API_KEYS");

  await using first = await start("['dropped', 'kept']");
  expect(await statusWith("dropped", first.urls.tool)).toBe(200);
  const kept = (await fromList(first)).find((key) => key.name === "listed key 2");
  expect(kept).toMatchObject({ workspace: "default", scopes: ["execute", "chat"] });
  const refusal = await api(first.adminKey, first.urls.agent).delete(`/v1/keys/${kept.id}`);
  expect([refusal.status, refusal.body.detail]).toEqual([409, expect.stringContaining("H2OGPT_H2OGPT_API_KEYS")]);
  await first.stop();

  await using second = await start("kept");
  expect([await statusWith("dropped", second.urls.tool), await statusWith("kept", second.urls.tool)]).toEqual([
    401, 200,
  ]);
  expect((await fromList(second)).map(({ id }) => id)).toEqual([kept.id]);
});
