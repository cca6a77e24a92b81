import { once } from "node:events";
import { request } from "node:http";
import { promisify } from "node:util";
import { credentials, loadPackageDefinition, Metadata, status } from "@grpc/grpc-js";
import { loadPublicProtos } from "@toolyard/rpc";
import { expect, test } from "vitest";
import { startAgents } from "../agents/scripted-agents.ts";
import {
  api,
  connectToServers,
  fenced,
  fileForm,
  newAuthor,
  sharedStack,
  toolRequest,
  typedSource,
  until,
  upload,
} from "../support/index.ts";

const EXECUTIONS = "/v1/executions";
const sleeper = { blocks: [{ language: "sh", code: "echo begun; sleep 600" }] };
const refused = { status: 401, body: { error: { code: "invalid_api_key" } } };

async function newWorkspace(fields = {}) {
  const admin = await newAuthor({ scopes: ["admin", "execute", "configure", "chat"] });
  const user = await newAuthor({ workspace: admin.workspace, ...fields });
  const jobs = async (query = "") => (await admin.get(`${EXECUTIONS}?key_id=${user.id}&${query}`)).body.data;
  return {
    admin,
    user,
    revoke: () => admin.delete(`/v1/keys/${user.id}`),
    running: (count: number) => until(async () => (await jobs("status=running")).length === count),
    cancelled: (count: number) => until(async () => (await jobs("status=cancelled")).length === count),
  };
}

const open = ({ key }, path: string) =>
  fetch(sharedStack().urls.agent + path, { headers: { authorization: `Bearer ${key}` } });

test.concurrent("revoking a key cancels its jobs, drafts and call events, and says so in the trail", async () => {
  const { admin, user, revoke, running, cancelled } = await newWorkspace();
  const source = typedSource({
    prelude: "import time",
    input: "s: int",
    body: "time.sleep(input.s)\nreturn Output(value=1)",
  });
  const tool = await admin.published(source, {}, { s: 0 });
  const system = {
    triggers: [{ event: "call_start" }],
    arguments: [{ name: "s", type: "integer", source: { type: "constant", value: 600 } }],
  };
  const agent = await admin.post("/v1/agents", {
    name: "a",
    tool_refs: [{ tool_id: tool.id, invocation: "system", system }],
  });
  expect(agent.status, JSON.stringify(agent.body)).toBeLessThan(300);

  const others = (await admin.post(EXECUTIONS, sleeper)).body.id;
  const own = (await user.post(EXECUTIONS, sleeper)).body.id;
  const waiting = api(user.key, sharedStack().urls.tool).post(
    "/v1/chat/completions",
    toolRequest(fenced("sleep 600", "sh")),
  );
  await user.post("/v1/agents/a/calls", { arguments: {} });
  const slow = fileForm("slow.py", "import time\ndef slow():\n    time.sleep(600)");
  const draft = (await user.post("/v1/prompt-drafts", slow)).body.id;
  // The draft first reads its tool, in a job that ends by itself.
  await until(async () => (await user.get(`${EXECUTIONS}?key_id=${user.id}&status=succeeded`)).body.data[0]);
  await running(4);

  await revoke();
  await cancelled(4);
  expect(await waiting).toMatchObject(refused);
  expect((await admin.get(`/v1/prompt-drafts/${draft}`)).body.status).toBe("cancelled");
  expect((await admin.post(`${EXECUTIONS}/${others}/cancel`)).body.status).toBe("cancelled");
  const trail = async (id: string) => (await admin.get(`/v1/audit?action=execution.cancelled&target=${id}`)).body.data;
  expect(await trail(own)).toMatchObject([{ key_id: admin.id, details: { reason: "key_revoked" } }]);
  expect((await trail(others)).map(({ key_id, details }) => [key_id, details])).toEqual([[admin.id, {}]]);
});

test.concurrent("revoking a key ends its streams, waits, downloads and chats, and a request that it is still sending", async () => {
  const { admin, user, revoke } = await newWorkspace();
  const others = (await admin.post(EXECUTIONS, { ...sleeper, label: "others" })).body.id;
  const file = await upload("large", Buffer.alloc(32_000_000), admin);
  await using agents = await startAgents(() => new Promise(() => {}));
  const { JobService } = loadPackageDefinition(loadPublicProtos()).toolyard.jobs.v1;
  const grpc = new JobService(sharedStack().urls.grpc, credentials.createInsecure());
  using _grpc = { [Symbol.dispose]: () => grpc.close() };
  const headers = { authorization: `Bearer ${user.key}` };

  const overGrpc = promisify(grpc.Get.bind(grpc))(
    { id: others, wait_seconds: 600 },
    Metadata.fromHttp2Headers(headers),
  ).catch((error) => error);
  const waiting = user.get(`${EXECUTIONS}/${others}?wait=600`);
  const unsent = request(`${sharedStack().urls.agent}/v1/agents`, {
    method: "POST",
    headers: { ...headers, "content-type": "application/json" },
  });
  const cutOff = once(unsent, "error");
  unsent.write('{"name": ');
  const chat = agents.post(user, "Hello");
  const events = await open(user, `${EXECUTIONS}/${others}/events`);
  const download = await open(user, `/v1/files/${file}/content`);
  await until(() => agents.asked.length === 1);

  await revoke();
  expect(await events.text()).toContain("invalid_api_key");
  expect([await waiting, await chat]).toMatchObject([refused, refused]);
  expect(await overGrpc).toMatchObject({ code: status.UNAUTHENTICATED });
  expect(await cutOff).toMatchObject([{ code: "ECONNRESET" }]);
  await expect(download.arrayBuffer()).rejects.toThrow("terminated");
  expect((await admin.post(`${EXECUTIONS}/cancel`, { label: "others" })).body.ids).toEqual([others]);
  expect((await admin.get("/v1/audit?action=execution.cancelled")).body.data).toMatchObject([{ targets: [others] }]);
});

test.concurrent("a key that expires loses its jobs and its waits", async () => {
  const { user, cancelled } = await newWorkspace({ expires_at: Date.now() / 1000 + 5 });
  await user.post(EXECUTIONS, sleeper);
  const { status, body } = await user.post(`${EXECUTIONS}?wait=600`, sleeper);
  // The gateway and the registry each notice the expiry, in either order.
  expect(status === 401 ? body.error.code : body.status).toBeOneOf(["invalid_api_key", "cancelled"]);
  await cancelled(2);
});

test.concurrent("a revocation that was never announced still ends the key's jobs and streams", async () => {
  const { admin, user, cancelled } = await newWorkspace();
  const others = (await admin.post(EXECUTIONS, sleeper)).body.id;
  await user.post(EXECUTIONS, sleeper);
  const events = await open(user, `${EXECUTIONS}/${others}/events`);
  await using servers = await connectToServers();
  await servers.database.collection("keys").updateOne({ _id: user.id }, { $set: { revoked_at: new Date() } });
  await cancelled(1);
  expect(await events.text()).toContain("invalid_api_key");
  await admin.post(`${EXECUTIONS}/${others}/cancel`);
});
