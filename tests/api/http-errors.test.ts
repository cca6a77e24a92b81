import { once } from "node:events";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { pino } from "pino";
import { expect, test } from "vitest";
import { api, fenced, runCode, sharedStack, toolRequest, until } from "../support/index.ts";
import { extraGateway } from "./services.ts";

const CHAT = "/v1/chat/completions";
const tool = (key = sharedStack().adminKey) => api(key, sharedStack().urls.tool);
const withFields = (fields) => toolRequest(fenced("print(1)"), fields);

function expectError({ status, headers, body }, wantedStatus, cause) {
  expect(body).toMatchObject({
    detail: expect.stringContaining(cause),
    error: { message: body.detail, type: expect.any(String), code: expect.any(String) },
  });
  expect(body.error).toHaveProperty("param");
  expect(body.error.request_id).toBe(headers.get("x-request-id"));
  expect(status).toBe(wantedStatus);
}

test.for([
  ["agent", "/v1/files/none", "not_found", undefined],
  ["agent", "/v1/prompt-drafts/none", "not_found", undefined],
  ["agent", "/v1/agents/tools/none", "RESOURCE_NOT_FOUND", undefined],
  ["agent", "/v1/agents/secrets/NONE", "RESOURCE_NOT_FOUND", undefined],
  ["agent", "/v1/agents/none/calls/none", "RESOURCE_NOT_FOUND", undefined],
  ["agent", "/api/v1/agents/tool_association/none", "not_found", 404],
  ["agent", "/api/v1/collections", "not_found", 404],
  ["tool", "/api/v1/agents/custom_tools", "not_found", 404],
] as const)("on the %s port, %s answers in its protocol's dialect", async ([port, path, code, statusInBody]) => {
  const { adminKey, urls } = sharedStack();
  const { body } = await api(adminKey, urls[port]).get(path);
  expect([body.error.code, body.code, body.message]).toEqual([code, statusInBody, statusInBody && body.detail]);
});

test.each([
  ["malformed JSON", '{"model": ', 400, "not valid JSON"],
  ["no body", "", 400, "expected object"],
  ["a list", [], 400, "expected object"],
  ["no messages", { use_agent_tool: true }, 400, "messages: is required"],
  ["no user message", withFields({ messages: [{ role: "system", content: "x" }] }), 400, '"user"'],
  ["content that is a number", toolRequest(5), 400, "messages[0].content"],
  ["a text part without text", toolRequest([{ type: "text" }]), 400, "messages[0].content[0].text"],
  ["a million bad messages", withFields({ messages: Array(1e6).fill(0) }), 400, "at most"],
  ["a timeout of 0", withFields({ autogen_timeout: 0 }), 400, "autogen_timeout"],
  [
    "a timeout of abc, streamed",
    withFields({ autogen_total_timeout: "abc", stream: true }),
    400,
    "autogen_total_timeout",
  ],
  ["an unknown file, streamed", withFields({ agent_files: ["file-a.>_1_1"], stream: true }), 404, "file-a.>_1_1"],
  ["a pool without executors", withFields({ pool: "gpu" }), 503, 'No executor is serving the pool "gpu"'],
  ["an unknown container", withFields({ container: "cntr_1" }), 404, "No container has the id"],
  ["no flag", withFields({ use_agent_tool: undefined }), 400, "use_agent_tool"],
  ["257 blocks", toolRequest(`${fenced("1")}\n`.repeat(257)), 413, "TOOLYARD_MAX_BLOCKS"],
  ["17 MiB", toolRequest("x".repeat(17 * 2 ** 20)), 413, "16 MiB (TOOLYARD_MAX_REQUEST_BYTES)"],
])("%s is refused, and the next request works", async (_, body, status, cause) => {
  expectError(await tool().post(CHAT, body), status, cause);
  expect((await runCode(fenced("print(1)"))).output).toBe("1\n");
});

test("a wrong key, route, URL or content type is named", async () => {
  expectError(await tool("wrong").post(CHAT, withFields()), 401, "Invalid API key");
  expectError(await tool("").post(CHAT, withFields()), 401, "Authorization: Bearer");
  expectError(await tool().post("/chat/completions", withFields()), 404, "POST /chat/completions");
  expectError(await tool().get("/v1/keys"), 404, "no route");
  expectError(await tool().get("/v1/files/%zz"), 400, "url");
  expectError(await tool().get("/v1/files?limit=0"), 400, "limit");
  const likeCurl = { headers: { "content-type": "application/x-www-form-urlencoded" } };
  expectError(await tool().post(CHAT, withFields(), likeCurl), 415, "Content-Type: application/json");
});

test.each([
  ["a length", 24 * 2 ** 20, (size) => [`Content-Length: ${size}`, "", ""]],
  ["chunks", 24 * 2 ** 20, (size) => ["Transfer-Encoding: chunked", `${size.toString(16)}\r\n`, "\r\n0\r\n\r\n"]],
])("a client that sends an oversized body with %s before it reads gets the answer", async (_, size, frame) => {
  const [header, before, after] = frame(size);
  const { hostname, port } = new URL(sharedStack().urls.tool);
  const socket = connect(Number(port), hostname);
  await once(socket, "connect");
  const headers = [`Authorization: Bearer ${sharedStack().adminKey}`, "Content-Type: application/json", header];
  const head = [`POST ${CHAT} HTTP/1.1`, "Host: toolyard", "Connection: close", ...headers].join("\r\n");
  const failure = await new Promise((done) =>
    socket.write(`${head}\r\n\r\n${before}${" ".repeat(size)}${after}`, done),
  );
  expect(failure).toBeFalsy();
  expect(await text(socket)).toMatch(/^HTTP\/1.1 413.*TOOLYARD_MAX_REQUEST_BYTES/s);
});

test("OpenAI's other fields, nulls and a byte order mark are no errors", async () => {
  const body = withFields({ temperature: 0, tools: [], stream: null, autogen_timeout: null, pool: null });
  const answer = await tool().post(CHAT, `\uFEFF${JSON.stringify(body)}`);
  expect(answer.body.choices[0].message.content).toBe("1\n");
});

test("each request is one line of the log, with its ids and none of its text", async () => {
  const lines = [];
  await using gateway = await extraGateway({}, pino({}, { write: (line) => lines.push(line) }));
  const client = api(sharedStack().adminKey, gateway.urls.tool);
  const { body } = await client.post(CHAT, toolRequest(fenced("print('hush')")), {
    headers: { "x-request-id": "mine" },
  });
  await client.post(`${CHAT}?key=hush`, "hush");
  await until(() => lines.length >= 2);
  expect(lines.map((line) => JSON.parse(line))).toMatchObject([
    { request_id: "mine", job_id: body.usage.execution_id, status: 200 },
    { request_id: expect.any(String), status: 400 },
  ]);
  expect(lines.join()).not.toContain("hush");
  expect(lines.join()).not.toContain(sharedStack().adminKey);
});
