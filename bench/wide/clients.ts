/** A runner for each of Toolyard's ways in. Each keeps its connection, as a service would. */
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { parseEnv, promisify } from "node:util";
import { credentials, Metadata, makeGenericClientConstructor, type ServiceDefinition } from "@grpc/grpc-js";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { connect } from "@nats-io/transport-node";
import type { CompletedEvent } from "@toolyard/jobs";
import { loadPublicProtos } from "@toolyard/rpc";
import type { Stack } from "../../tests/support/stack.ts";
import { TOOLYARD } from "../../tests/support/toolyard-process.ts";
import { until } from "../../tests/support/until.ts";
import { postJson } from "../http.ts";
import { fenced, type Runner, toolRequest } from "../server.ts";

export type Connect = (stack: Stack, resources: AsyncDisposableStack) => Runner | Promise<Runner>;

const jobOf = (code: string): object => ({ blocks: [{ language: "python", code }] });
const authorized = ({ adminKey }: Stack): { authorization: string } => ({ authorization: `Bearer ${adminKey}` });

export const streaming: Connect = (stack) => async (code) => {
  const headers = { ...authorized(stack), "content-type": "application/json" };
  const body = await new Promise<string>((resolve, reject) => {
    request(`${stack.urls.tool}/v1/chat/completions`, { method: "POST", headers }, (answer) => resolve(text(answer)))
      .on("error", reject)
      .end(JSON.stringify(toolRequest(fenced(code), { stream: true })));
  });
  assert.match(body, /^data: \[DONE\]$/m);
  const chunks = body.match(/(?<=^data: )\{.*/gm) ?? [];
  return chunks.map((chunk) => JSON.parse(chunk).choices[0]?.delta.content ?? "").join("");
};

export const executions: Connect =
  ({ urls, adminKey }) =>
  async (code) =>
    (await postJson<{ output: string }>(`${urls.agent}/v1/executions?wait=60`, adminKey, jobOf(code))).output;

export const grpc: Connect = (stack, resources) => {
  const service = loadPublicProtos()["toolyard.jobs.v1.JobService"] as ServiceDefinition;
  const client = new (makeGenericClientConstructor(service, "JobService"))(
    stack.urls.grpc,
    credentials.createInsecure(),
  );
  resources.defer(() => client.close());
  return async (code) => {
    const call = client.Run?.(jobOf(code), Metadata.fromHttp2Headers(authorized(stack)));
    return (await Array.fromAsync<{ text: string }>(call)).map((event) => event.text).join("");
  };
};

export const nats: Connect = async ({ urls, adminKey, home }, resources) => {
  const workspace = "bench";
  const key = await postJson<{ id: string }>(`${urls.agent}/v1/keys`, adminKey, {
    name: "bench",
    workspace,
    scopes: ["execute"],
  });
  const [program = "", ...args] = [...TOOLYARD, "nats-user", workspace, key.id];
  const { stdout } = await promisify(execFile)(program, args, { env: { ...process.env, TOOLYARD_HOME: home } });
  const { NATS_URL: servers, NATS_USER: user, NATS_PASSWORD: pass, JOBS_SUBJECT = "" } = parseEnv(stdout);
  // The server takes a moment to load the new account.
  const connection = await until(() => connect({ servers, user, pass }).catch(() => undefined));
  resources.defer(() => connection.close());
  const ended = connection.subscribe(`toolyard.events.${workspace}.*.completed`)[Symbol.asyncIterator]();
  return async (code) => {
    const receipt = await connection.request(JOBS_SUBJECT, JSON.stringify({ id: randomUUID(), ...jobOf(code) }));
    assert.ifError(receipt.json<{ error?: object }>().error);
    const event: CompletedEvent = (await ended.next()).value.json();
    return String(event.transcript?.output);
  };
};

export const mcp: Connect = async (stack, resources) => {
  const client = new Client({ name: "bench", version: "1" });
  const requestInit = { headers: authorized(stack) };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${stack.urls.agent}/mcp`), { requestInit }));
  resources.defer(() => client.close());
  return async (code) => {
    const { content } = await client.callTool({ name: "run_code", arguments: { code } });
    return content.map((part) => (part.type === "text" ? part.text : "")).join("");
  };
};
