import { beforeAll, expect, test } from "vitest";
import { runs, startAgents } from "../agents/scripted-agents.ts";
import {
  api,
  fenced,
  fileForm,
  newAuthor,
  newKey,
  sharedStack,
  toolRequest,
  typedSource,
  upload,
} from "../support/index.ts";

const SCOPES = ["execute", "chat", "configure", "admin"];
const RUNNERS = "execute chat";

/**
 * Every route, the scopes that may call it, and a body if it needs one. A path with a parameter names something of
 * one workspace, and must answer 404 to another's key. Rows that delete come after those that need what they delete.
 */
const routes: [route: string, scopes: string, body?: object][] = [
  ["GET /health", "public"],
  ["GET /rpc/health/readiness", "public"],
  ["GET /rpc/health/liveness", "public"],
  ["GET /v1/session", SCOPES.join(" ")],
  ["POST /v1/session", "the console"],
  ["DELETE /v1/session", "the console"],
  ["GET /v1/models", SCOPES.join(" ")],
  ["GET /v1/models/{model}", SCOPES.join(" ")],
  ["POST /v1/chat/completions", "execute", toolRequest(fenced("pass"))],
  ["POST /v1/files", RUNNERS],
  ["GET /v1/files", RUNNERS],
  ["GET /v1/files/{file}", RUNNERS],
  ["GET /v1/files/{file}/content", RUNNERS],
  ["DELETE /v1/files/{file}", RUNNERS],
  ["POST /v1/containers", RUNNERS, { name: "new" }],
  ["GET /v1/containers", RUNNERS],
  ["GET /v1/containers/{container}", RUNNERS],
  ["POST /v1/containers/{container}/files", RUNNERS],
  ["GET /v1/containers/{container}/files", RUNNERS],
  ["GET /v1/containers/{container}/files/{containerFile}", RUNNERS],
  ["GET /v1/containers/{container}/files/{containerFile}/content", RUNNERS],
  ["DELETE /v1/containers/{container}/files/{containerFile}", RUNNERS],
  ["DELETE /v1/containers/{container}", RUNNERS],
  ["POST /v1/keys", "admin", { name: "new", scopes: ["chat"] }],
  ["GET /v1/keys", "admin"],
  ["DELETE /v1/keys/{key}", "admin"],
  ["GET /v1/audit", "admin"],
  ["POST /v1/executions", "execute", { blocks: [{ language: "python", code: "" }] }],
  ["GET /v1/executions", RUNNERS],
  ["POST /v1/executions/cancel", RUNNERS, { label: "none" }],
  ["GET /v1/executions/{execution}", RUNNERS],
  ["GET /v1/executions/{execution}/events", RUNNERS],
  ["POST /v1/executions/{execution}/cancel", RUNNERS],
  ["GET /v1/dead-letters", "admin"],
  ["GET /v1/pools", "execute configure admin"],
  ["POST /v1/executors/{executor}/drain", "admin"],
  ["POST /v1/executors/{executor}/resume", "admin"],
  ["POST /v1/agents/secrets", "configure", { name: "NEW", value: "new" }],
  ["GET /v1/agents/secrets", "configure"],
  ["GET /v1/agents/secrets/{secret}", "configure"],
  ["PATCH /v1/agents/secrets/{secret}", "configure", {}],
  ["GET /v1/agents/secrets/{secret}/references", "configure"],
  ["DELETE /v1/agents/secrets/{secret}", "configure"],
  ["POST /v1/agents", "configure", { name: "new" }],
  ["GET /v1/agents", "chat configure"],
  ["GET /v1/agents/{agent}", "configure"],
  ["PUT /v1/agents/{agent}", "configure", { name: "replaced" }],
  ["PATCH /v1/agents/{agent}", "configure", {}],
  ["POST /v1/agents/{agent}/calls", "chat"],
  ["GET /v1/agents/{agent}/calls", "chat"],
  ["GET /v1/agents/{agent}/calls/{call}", "chat"],
  ["POST /v1/agents/{agent}/calls/{call}/end", "chat"],
  ["GET /v1/chat/completions/{chat}/steps", "chat"],
  ["DELETE /v1/agents/{agent}", "configure"],
  ["POST /v1/agents/tools", "configure", { name: "new", tool_type: "code" }],
  ["POST /v1/agents/tools/upload", "configure"],
  ["POST /v1/prompt-drafts", "configure"],
  ["GET /v1/prompt-drafts/{draft}", "configure"],
  ["POST /v1/prompt-drafts/{draft}/cancel", "configure"],
  ["POST /v1/prompt-checks", "configure", { name: "a", system_prompt: "" }],
  ["GET /v1/agents/tools/{tool}/download", "configure"],
  ["GET /v1/agents/tools", "execute chat configure"],
  ["GET /v1/agents/tools/{tool}", "configure"],
  ["PATCH /v1/agents/tools/{tool}", "configure", { description: "new" }],
  ["POST /v1/agents/tools/{tool}/introspect", "configure"],
  ["POST /v1/agents/tools/{tool}/run", "configure", {}],
  ["POST /v1/agents/tools/{tool}/publish", "configure"],
  ["POST /v1/agents/tools/{tool}/invoke", "chat", {}],
  ["GET /v1/agents/tools/{tool}/definition", "chat configure"],
  ["GET /v1/agents/tools/{tool}/versions", "configure"],
  ["GET /v1/agents/tools/{tool}/versions/{version}", "configure"],
  ["POST /v1/agents/tools/{tool}/versions/{version}/restore", "configure"],
  ["POST /v1/agents/tools/{tool}/rollback", "configure", { version: 2 }],
  ["DELETE /v1/agents/tools/{tool}/versions/{version}", "configure"],
  ["DELETE /v1/agents/tools/{tool}", "configure"],
  ["POST /v1/agents/tools/{tool}/restore", "configure"],
  ["GET /rpc/meta", "configure"],
  ["POST /api/v1/agents/keys", "configure", { name: "New key", type: "private", value: "new" }],
  ["GET /api/v1/agents/keys", "configure"],
  ["POST /api/v1/agents/keys/{agentKey}", "configure", {}],
  ["DELETE /api/v1/agents/keys/{agentKey}", "configure"],
  ["POST /api/v1/agents/tool_association", "configure", { tool: "custom", keys: [] }],
  ["GET /api/v1/agents/tool_association", "configure"],
  ["DELETE /api/v1/agents/tool_association/{association}", "configure"],
  ["POST /api/v1/agents/custom_tools", "configure"],
  ["GET /api/v1/agents/custom_tools", "configure"],
  ["GET /api/v1/agents/custom_tools/{custom}", "configure"],
  ["PUT /api/v1/agents/custom_tools/{custom}", "configure"],
  ["GET /api/v1/agents/custom_tools/{custom}/download", "configure"],
  ["DELETE /api/v1/agents/custom_tools/{custom}", "configure"],
];
/** These parameters name nothing that a workspace owns. */
const SHARED = /\{model\}/;

let values: Record<string, string>;
let keysByScope: [scope: string, key: string][];
let stranger: string;

beforeAll(async () => {
  const author = await newAuthor({ owner: "owner" });
  const { workspace } = author;
  await author.addSecret("GIVEN", "value");
  const [custom] = (await author.upload("custom.py", "def custom(): pass", { declared_secrets: "GIVEN" })).body.tools;
  const agent = (await author.post("/v1/agents", { name: "agent" })).body.id;
  await using agents = await startAgents([runs("pass"), "Done."]);
  const container = (await author.post("/v1/containers", { name: "kept" })).body.id;
  values = {
    container,
    containerFile: (await author.post(`/v1/containers/${container}/files`, fileForm("a.txt", "a"))).body.id,
    agent,
    call: (await author.post(`/v1/agents/${agent}/calls`)).body.id,
    chat: (await agents.chat(author, "Go")).id,
    custom: custom.id,
    association: `${custom.id}.GIVEN`,
    agentKey: (await author.addSecret("AGENT_KEY", "value")).id,
    model: "toolyard",
    version: "1",
    execution: (await author.run(fenced("pass"))).usage.execution_id,
    executor: (await api(sharedStack().adminKey).get("/v1/pools")).body.data[0].executors[0].id,
    draft: (await author.post("/v1/prompt-drafts", fileForm("f.py", "def f(): pass"))).body.id,
    file: await upload("a.txt", "a", author),
    key: (await newKey({ workspace })).id,
    secret: (await author.addSecret("OWNED", "value")).name,
    tool: (await author.published(typedSource())).id,
  };
  keysByScope = await Promise.all(
    SCOPES.map(async (scope) => [scope, (await newKey({ workspace, scopes: [scope], owner: "owner" })).key]),
  );
  stranger = (await newKey({ scopes: SCOPES })).key;
});

test("every route has a row", async () => {
  const shapeOf = (route: string) => route.replace(/\{\w+\}/g, "{}");
  const served = new Set<string>();
  for (const url of Object.values(sharedStack().urls).filter((url) => url.startsWith("http"))) {
    const { paths } = (await api(undefined, url).get("/openapi.json")).body;
    for (const [path, methods] of Object.entries(paths)) {
      for (const method of Object.keys(methods)) served.add(shapeOf(`${method.toUpperCase()} ${path}`));
    }
  }
  expect([...served].sort()).toEqual(routes.map(([route]) => shapeOf(route)).sort());
});

test.for(routes)("%s is for %s", async ([route, scopes, body]) => {
  const [method, pattern] = route.split(" ");
  const path = pattern.replace(/\{(\w+)\}/g, (_, name) => values[name]);
  const { tool, agent } = sharedStack().urls;
  const statusWith = async (key?: string) => {
    const headers = {
      ...(key && { authorization: `Bearer ${key}` }),
      ...(body && { "content-type": "application/json" }),
    };
    const response = await fetch((body?.use_agent_tool ? tool : agent) + path, {
      method,
      headers,
      body: JSON.stringify(body),
    });
    await response.body?.cancel();
    return response.status;
  };

  if (scopes === "the console") return void expect(await statusWith()).toBeOneOf([400, 403]);
  if (scopes === "public") return void expect(await statusWith()).toBe(200);
  expect([await statusWith(), await statusWith("wrong")]).toEqual([401, 401]);
  if (pattern.includes("{") && !SHARED.test(pattern)) expect(await statusWith(stranger), "another workspace").toBe(404);
  const allowed = [];
  for (const [scope, key] of keysByScope) {
    const status = await statusWith(key);
    if (scopes.includes(scope)) allowed.push(status);
    else expect(status, scope).toBe(403);
  }
  // The first allowed call finds what it names; a later one may find it deleted. Uploads are sent no form here.
  // An executor belongs to the operator, and to no workspace's admin.
  expect(allowed[0]).toBeOneOf(pattern.includes("{executor}") ? [404] : [200, 201, 202, 204, 415]);
  for (const status of allowed) expect(status).not.toBeOneOf([401, 403, 500]);
});
