import { subjects } from "@toolyard/jobs";
import { beforeAll, expect, test } from "vitest";
import {
  api,
  connectToServers,
  FLEET_KEY,
  fileForm,
  newAuthor,
  SECRETS,
  startFleet,
  TOOLS,
  typedSource,
  until,
} from "../support/index.ts";

const LISTED_KEY = "a-listed-key";
let fleet: Awaited<ReturnType<typeof startFleet>>;
let operator: ReturnType<typeof api>;

beforeAll(async () => {
  fleet = await startFleet({
    executors: 1,
    gateways: 1,
    settings: { H2OGPT_H2OGPT_API_KEYS: LISTED_KEY, TOOLYARD_MAX_RUNNING_JOBS: "1" },
  });
  operator = api(FLEET_KEY, fleet.urls[0]);
  return () => fleet[Symbol.asyncDispose]();
}, 120_000);

const trailOf = async (http, query = "") => (await http.get(`/v1/audit?limit=1000&${query}`)).body.data.reverse();

test("a registry that is killed between changes and their audit entries loses none, and repeats none", async () => {
  const stack = { adminKey: FLEET_KEY, urls: { agent: fleet.urls[0] } };
  const admin = await newAuthor({ stack, scopes: ["admin", "configure", "execute", "chat"] });
  const tool = await admin.published(typedSource());
  await admin.addSecret("OLD", "the-old-value");
  const made = async (path: string, body: unknown) => (await admin.post(path, body)).body.id;
  const agent = await made("/v1/agents", { name: "old" });
  const key = await made("/v1/keys", { name: "old", scopes: ["chat"] });
  const file = await made("/v1/files", fileForm("old.txt", "old"));
  const container = await made("/v1/containers", { name: "old" });
  const changesOf = async () => (await trailOf(admin)).filter(({ action }) => action !== "execution.finished");
  const before = await changesOf();

  const changes = {
    "tool.created": () => admin.post(TOOLS, { name: "other", tool_type: "code" }),
    "tool.updated": () => admin.patch(`${TOOLS}/${tool.id}`, { description: "New." }),
    "tool.published": () => admin.post(`${TOOLS}/${tool.id}/publish`),
    "tool.draft_restored": () => admin.post(`${TOOLS}/${tool.id}/versions/1/restore`),
    "tool.deleted": () => admin.delete(`${TOOLS}/${tool.id}`),
    "secret.created": () => admin.post(SECRETS, { name: "NEW", value: "the-new-value", kind: "secret" }),
    "secret.updated": () => admin.patch(`${SECRETS}/OLD`, { value: "a-rotated-value" }),
    "secret.deleted": () => admin.delete(`${SECRETS}/OLD`),
    "agent.created": () => admin.post("/v1/agents", { name: "new" }),
    "agent.updated": () => admin.patch(`/v1/agents/${agent}`, { system_prompt: "New." }),
    "agent.deleted": () => admin.delete(`/v1/agents/${agent}`),
    "key.created": () => admin.post("/v1/keys", { name: "new", scopes: ["chat"] }),
    "key.revoked": () => admin.delete(`/v1/keys/${key}`),
    "file.uploaded": () => admin.post("/v1/files", fileForm("new.txt", "new")),
    "file.deleted": () => admin.delete(`/v1/files/${file}`),
    "container.created": () => admin.post("/v1/containers", { name: "new" }),
    "container.deleted": () => admin.delete(`/v1/containers/${container}`),
  };
  // While the trail refuses every entry, each change stops at the moment when a crash would do harm.
  await using servers = await connectToServers(fleet);
  await servers.database.command({ collMod: "audit", validator: { workspace: { $ne: admin.workspace } } });
  for (const [action, change] of Object.entries(changes)) expect((await change()).status, action).toBe(500);
  expect((await admin.post("/v1/agents", { name: "new" })).status).toBe(409);
  await fleet.registries[0].stop("SIGKILL");
  await servers.database.command({ collMod: "audit", validator: {} });
  await fleet.registries[0].start();

  expect((await changesOf()).slice(before.length)).toMatchObject(
    Object.keys(changes).map((action) => ({ action, key_id: admin.id })),
  );
  const statusOf = async (path: string) => (await admin.get(path)).status;
  const kept = [`${TOOLS}/other`, `${SECRETS}/NEW`, "/v1/agents/new"];
  const gone = [`${TOOLS}/${tool.id}`, `${SECRETS}/OLD`, `/v1/agents/${agent}`, `/v1/files/${file}`];
  expect(await Promise.all(kept.map(statusOf))).toEqual([200, 200, 200]);
  expect(await Promise.all(gone.map(statusOf))).toEqual([404, 404, 404, 404]);
  await until(async () => (await servers.objectKeys()).every((it) => !it.includes(file) && !it.includes(container)));
}, 120_000);

test("the operator's trail has its drains and resumes, and its acts on other workspaces' keys", async () => {
  const [{ id }] = (await operator.get("/v1/pools")).body.data[0].executors;
  for (const action of ["drain", "resume"]) await operator.post(`/v1/executors/${id}/${action}`);
  const { key_id } = (await operator.get("/v1/session")).body;
  expect(await trailOf(operator, `target=${id}`)).toMatchObject([
    { action: "executor.drained", key_id, details: { pool: "default" } },
    { action: "executor.resumed", key_id },
  ]);

  const newKey = async () => (await operator.post("/v1/keys", { name: "k", workspace: "w", scopes: ["admin"] })).body;
  const [revoked, tenant] = [await newKey(), await newKey()];
  await operator.delete(`/v1/keys/${revoked.id}`);
  const acts = ["key.created", "key.revoked"].map((action) => ({ action, key_id }));
  expect(await trailOf(api(tenant.key, fleet.urls[0]), `target=${revoked.id}`)).toMatchObject(acts);
  expect(await trailOf(operator, `target=${revoked.id}`)).toMatchObject(
    acts.map((act) => ({ ...act, details: { workspace: "w" } })),
  );
});

const sleeper = { blocks: [{ language: "sh", code: "sleep 600" }] };

/** One job that runs, and two that wait behind it: from a gateway, and from a publisher. */
async function fillQueue(key: string) {
  const http = api(key, fleet.urls[0]);
  const { key_id: keyId, workspace } = (await http.get("/v1/session")).body;
  const send = () => until(async () => (await http.post("/v1/executions", sleeper)).body.id);
  const running = await send();
  await until(async () => (await http.get(`/v1/executions/${running}`)).body.status === "running");
  const ids = [running, await send(), `published-${keyId}`];
  await using servers = await connectToServers(fleet);
  const job = JSON.stringify({ v: 1, id: ids[2], ...sleeper });
  await servers.bus.jetstream.publish(subjects.job({ pool: "default", workspace, keyId }), job);
  return {
    keyId,
    async expectCancelled() {
      const ended = await Promise.all(ids.map(async (id) => (await operator.get(`/v1/executions/${id}?wait=20`)).body));
      expect(ended.map(({ status, started_at }) => [status, started_at !== null])).toEqual([
        ["cancelled", true],
        ["cancelled", false],
        ["cancelled", false],
      ]);
      await until(async () => {
        const [{ queued_jobs, running_jobs }] = (await operator.get("/v1/pools")).body.data;
        return queued_jobs + running_jobs === 0;
      });
    },
  };
}

test("a revoked key's queued jobs never start", async () => {
  const { key } = (await operator.post("/v1/keys", { name: "k", scopes: ["execute"] })).body;
  const { keyId, expectCancelled } = await fillQueue(key);
  await operator.delete(`/v1/keys/${keyId}`);
  await expectCancelled();
});

test("a key that has left the settings loses its jobs when the registry starts", async () => {
  const { keyId, expectCancelled } = await fillQueue(LISTED_KEY);
  const [registry] = fleet.registries;
  await registry.stop();
  delete registry.settings.H2OGPT_H2OGPT_API_KEYS;
  await registry.start();
  await expectCancelled();
  expect(await trailOf(operator, `target=${keyId}`)).toMatchObject([
    { action: "key.configured" },
    { action: "key.removed" },
  ]);
});
