/** Each job is sent by every way in that can express it, and all must give the same verdict. */
import { randomUUID } from "node:crypto";
import { promisify } from "node:util";
import { credentials, loadPackageDefinition, Metadata } from "@grpc/grpc-js";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { subjects } from "@toolyard/jobs";
import { loadPublicProtos } from "@toolyard/rpc";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { runs, startAgents } from "../agents/scripted-agents.ts";
import { api, connectToServers, fenced, newAuthor, sharedStack, TOOLS, toolRequest } from "../support/index.ts";

const CODE = "print('it ran')";
const resources = new AsyncDisposableStack();
const keys = {};
let servers: Awaited<ReturnType<typeof connectToServers>>;
let agents: Awaited<ReturnType<typeof startAgents>>;
const grpc = new (loadPackageDefinition(loadPublicProtos()).toolyard.jobs.v1.JobService)(
  sharedStack().urls.grpc,
  credentials.createInsecure(),
);

beforeAll(async () => {
  resources.defer(() => grpc.close());
  servers = resources.use(await connectToServers());
  // The model writes the block that the user has sent, and then repeats what it is told about it.
  agents = resources.use(await startAgents(({ messages }) => messages.at(-1).content));
  const author = await newAuthor();
  keys.author = author;
  keys.colleague = await newAuthor({ workspace: author.workspace, scopes: ["execute", "chat"] });
  keys.editor = await newAuthor({ workspace: author.workspace, scopes: ["configure"] });
  await author.addSecret("TOKEN", "hidden-value");
  await author.upload("guarded.py", "def guarded(): return 'it ran'", { declared_secrets: "TOKEN" });
  await author.upload("tied.py", "def tied(): pass");
  await author.patch(`${TOOLS}/tied`, { pool: "elsewhere" });
});
afterAll(() => resources.disposeAsync());

const toJob = ({ tool, blocks = 1, ...fields }) => ({
  blocks: Array(blocks).fill({ language: "python", code: CODE, tool }),
  ...fields,
});
const said = ({ detail, error, output }) => detail ?? error?.message ?? output;

/** `lacks` lists what a way's callers cannot ask for. `send` gives the job's output, or the reason for its refusal. */
const ways = {
  HTTP: { lacks: [], send: async (key, job) => said((await key.post("/v1/executions?wait=30", toJob(job))).body) },
  gRPC: {
    lacks: [],
    send({ key }, job) {
      const metadata = Metadata.fromHttp2Headers({ authorization: `Bearer ${key}` });
      const call = (method, request) => promisify(grpc[method].bind(grpc))(request, metadata);
      return call("Submit", toJob(job))
        .then(({ id }) => call("Get", { id, wait_seconds: 30 }))
        .then(said, ({ details }) => details);
    },
  },
  NATS: { lacks: [], send: (key, { pool, ...job }) => publish(key, toJob(job), pool) },
  "the tool server": {
    lacks: ["limits", "blocks"],
    async send({ key }, { tool, files, ...fields }) {
      const request = toolRequest(fenced(tool ? `# tool: ${tool}\n${CODE}` : CODE), { agent_files: files, ...fields });
      const { body } = await api(key, sharedStack().urls.tool).post("/v1/chat/completions", request);
      return body.detail ?? body.choices[0].message.content;
    },
  },
  MCP: {
    lacks: ["limits", "blocks", "pool"],
    async send({ key }, { tool, ...fields }) {
      const client = new Client({ name: "test", version: "1" });
      const requestInit = { headers: { authorization: `Bearer ${key}` } };
      const url = new URL(`${sharedStack().urls.agent}/mcp`);
      const call = tool
        ? { name: tool, arguments: fields }
        : { name: "run_code", arguments: { language: "python", code: CODE, ...fields } };
      try {
        await client.connect(new StreamableHTTPClientTransport(url, { requestInit }));
        return (await client.callTool(call)).content[0].text;
      } catch (error) {
        return error.message.replaceAll('\\"', '"');
      } finally {
        await client.close();
      }
    },
  },
  // A chat's pool is only a preference.
  "an agent": {
    lacks: ["limits", "blocks", "pool"],
    async send(key, { tool, files, container }) {
      const fields = { agent_tools: tool && [tool], agent_files: files, container };
      const { body } = await agents.post(key, runs(CODE, tool && `# tool: ${tool}`), fields);
      return body.detail ?? agents.told();
    },
  },
};

async function publish({ workspace, id: keyId }, job, pool = "default") {
  const id = randomUUID();
  await servers.bus.jetstream.publish(subjects.job({ pool, workspace, keyId }), JSON.stringify({ id, ...job }));
  return said((await keys.author.get(`/v1/executions/${id}?wait=30`)).body);
}

describe.for([
  ["plain code", "colleague", {}, /it ran/],
  ["a key without the scope", "editor", {}, /needs a key with the scope/],
  ["a missing file", "colleague", { files: ["file-none"] }, /No file .*file-none/],
  ["a missing container", "colleague", { container: "cntr_none" }, /No container .*cntr_none/],
  ["a missing tool", "colleague", { tool: "absent" }, /No tool has the id or name "absent"/],
  ["its owner's tool with a secret", "author", { tool: "guarded" }, /it ran/],
  ["another's tool with a secret", "colleague", { tool: "guarded" }, /not among its allowed_callers/],
  ["a tool of another pool", "author", { tool: "tied", pool: "default" }, /runs only in the pool "elsewhere"/],
  ["a limit above the pool's", "colleague", { limits: { memory_bytes: 2 ** 40 } }, /above this pool's limit/],
  ["too many blocks", "colleague", { blocks: 1001 }, /more than \d+ blocks/],
  ["a missing file and a limit", "colleague", { files: ["file-none"], limits: { memory_bytes: 2 ** 40 } }, /No file/],
] as const)("%s", ([, key, job, verdict]) => {
  const able = Object.entries(ways).filter(([, { lacks }]) => !lacks.some((field) => field in job));
  test.for(able)("by %s", async ([, { send }]) => expect(await send(keys[key], job)).toMatch(verdict));
});

test("a job for a tool of another pool is refused before it is queued", async () => {
  expect((await keys.author.post("/v1/executions", toJob({ tool: "tied", pool: "default" }))).status).toBe(403);
});

test("only a key that may upload tools can have an upload read or tried, also as a publisher", async () => {
  const inspect = { upload: { bundle: "0".repeat(64), filename: "a.py", pins: [] }, targets: [] };
  expect(await publish(keys.colleague, { inspect })).toContain('scope "configure"');
  const entry = { module: "a", function: "a", is_aliased: false };
  const trial = { upload: inspect.upload, name: "a", entry, variables: {} };
  expect(await publish(keys.colleague, toJob({ tool: "a", trial }))).toContain('scope "configure"');
});
