import { connect } from "node:net";
import OpenAI from "openai";
import { expect, test } from "vitest";
import { api, connectToServers, fenced, newKey, sharedStack, toolRequest, until } from "../support/index.ts";
import { extraGateway } from "./services.ts";

const CHAT = "/v1/chat/completions";
const send = (url, body) => api(sharedStack().adminKey, url).post(CHAT, body);
const shell = (code, fields) => toolRequest(fenced(code, "sh"), fields);

/** Resolves once the gateway has queued the job. */
function startStream(url, code, apiKey = sharedStack().adminKey) {
  return new OpenAI({ baseURL: `${url}/v1`, apiKey }).chat.completions.create(shell(code, { stream: true }));
}

test.each(["agent", "tool", "isolatedAgent", "isolatedTool"])("the %s port has the common routes", async (name) => {
  const url = sharedStack().urls[name];
  expect(await api(undefined, url).get("/health")).toMatchObject({ status: 200, body: { status: "ok" } });
  const client = api((await newKey()).key, url);
  for (const path of ["/v1/models", "/v1/files"]) expect((await client.get(path)).body.object).toBe("list");
  expect((await client.get("/openapi.json")).body.paths[CHAT].post.requestBody).toMatchObject({
    content: { "application/json": { schema: { properties: { messages: { type: "array" } } } } },
  });
});

test.each([
  ["agent", "use_agent_tool", 400, "AgentTool is not enabled on this server."],
  ["isolatedAgent", "use_agent_tool", 400, "AgentTool is not enabled on this server."],
  ["tool", "use_agent", 400, "Agent is not enabled on this server."],
  ["isolatedTool", "use_agent", 400, "Agent is not enabled on this server."],
  ["agent", "use_agent", 501, "Agent chat needs a model server. Set TOOLYARD_LLM_BASE_URL and TOOLYARD_LLM_MODEL."],
])("the %s port answers %s with %i", async (name, flag, status, detail) => {
  const answer = await send(sharedStack().urls[name], shell("true", { use_agent_tool: false, [flag]: true }));
  expect(answer).toMatchObject({ status, body: { detail } });
});

test("the isolated port takes one request at a time, and a client that leaves frees it and cancels its job", async () => {
  await using gateway = await extraGateway();
  await using servers = await connectToServers();
  const { isolatedTool, tool } = gateway.urls;
  const { key, workspace } = await newKey();
  const first = await startStream(isolatedTool, "sleep 50", key);
  expect(await send(isolatedTool, shell("true"))).toMatchObject({
    status: 503,
    body: {
      detail: "Server is currently processing the maximum number of concurrent requests",
      error: { code: "server_busy" },
    },
  });
  expect((await send(tool, shell("true"))).status).toBe(200);
  expect((await api(key, isolatedTool).get("/health")).status).toBe(200);

  first.controller.abort();
  const finished = { workspace, finished_at: { $exists: true } };
  const record = await until(() => servers.database.collection("executions").findOne(finished));
  expect(record.status).toBe("cancelled");
  for (let turn = 0; turn < 20; turn++) {
    expect((await send(isolatedTool, shell("exit 1", { stream: turn % 2 === 0 }))).status).toBe(200);
  }
});

test("closing a pipelined connection cancels all of its jobs", async () => {
  await using servers = await connectToServers();
  const { key, workspace } = await newKey();
  const queued = servers.bus.connection.subscribe(`toolyard.queue.*.${workspace}.*`, { max: 2 });
  await servers.bus.connection.flush();
  const body = JSON.stringify(shell("sleep 50"));
  const headers = `Authorization: Bearer ${key}\r\nContent-Type: application/json\r\nContent-Length: ${body.length}`;
  const { hostname, port } = new URL(sharedStack().urls.tool);
  const socket = connect(Number(port), hostname);
  socket.write(`POST ${CHAT} HTTP/1.1\r\nHost: toolyard\r\n${headers}\r\n\r\n${body}`.repeat(2));
  await Array.fromAsync(queued);
  socket.destroy();
  const cancelled = () => servers.database.collection("executions").countDocuments({ workspace, status: "cancelled" });
  await until(async () => (await cancelled()) === 2);
});

test("ports can be turned off, and a taken one names its setting", async () => {
  await using gateway = await extraGateway({ H2OGPT_AGENT_TOOL_SERVER: "False", TOOLYARD_ISOLATED_AGENT_PORT: "off" });
  expect(Object.keys(gateway.urls)).toEqual(["agent", "grpc"]);
  const taken = extraGateway({ TOOLYARD_ISOLATED_TOOL_PORT: new URL(gateway.urls.agent).port });
  await expect(taken).rejects.toThrow(/is taken.*TOOLYARD_ISOLATED_TOOL_PORT/);
});

test("health fails while keys cannot be checked", async () => {
  await using gateway = await extraGateway({ TOOLYARD_GATEWAY_TOKEN: "not the registry's token" });
  const { status, body } = await api(undefined, gateway.urls.tool).get("/health");
  expect([status, body.detail]).toEqual([503, expect.stringContaining("registry")]);
});

test("a gateway that stops fails its health check first, and lets requests finish", async () => {
  await using gateway = await extraGateway();
  const stream = await startStream(gateway.urls.tool, "sleep 1; echo done");
  const stopped = gateway[Symbol.asyncDispose]();
  expect((await api(undefined, gateway.urls.tool).get("/health")).status).toBe(503);
  expect((await Array.fromAsync(stream)).at(-1).usage.summary).toMatch(/succeeded.*done/s);
  await stopped;
  await expect(fetch(gateway.urls.tool)).rejects.toThrow();
});

test("past the deadline, requests end with an error that must not be retried, and their jobs are cancelled", async () => {
  await using gateway = await extraGateway({ TOOLYARD_GATEWAY_DRAIN_SECONDS: "0.2" });
  await using servers = await connectToServers();
  const { key, workspace } = await newKey();
  const started = servers.bus.connection.subscribe(`toolyard.queue.*.${workspace}.*`, { max: 2 });
  await servers.bus.connection.flush();
  const plain = api(key, gateway.urls.tool).post(CHAT, shell("sleep 50"));
  const stream = await startStream(gateway.urls.tool, "sleep 50", key);
  await Array.fromAsync(started);
  await gateway[Symbol.asyncDispose]();

  await expect(Array.fromAsync(stream)).rejects.toThrow("TOOLYARD_GATEWAY_DRAIN_SECONDS");
  const { status, headers } = await plain;
  expect([status, headers.get("x-should-retry")]).toEqual([503, "false"]);
  const cancelled = () => servers.database.collection("executions").countDocuments({ workspace, status: "cancelled" });
  await until(async () => (await cancelled()) === 2);
});
