import { afterAll, beforeAll, expect, test } from "vitest";
import { chatRequest } from "../agents/scripted-agents.ts";
import {
  api,
  FLEET_KEY,
  fenced,
  fileForm,
  newAuthor,
  startFleet,
  startModelServer,
  TOOLS,
  typedSource,
  until,
} from "../support/index.ts";

const FEE = "def fee():\n    return 7\n";
const BUILT = {
  code: `${fenced(typedSource())}\n${fenced('{"name": "built"}', "json")}`,
  general_code: [fenced(FEE), fenced('{"name": "fee"}', "json"), fenced("from fee import fee\nfee()")].join("\n"),
};
const resources = new AsyncDisposableStack();
let stack: { adminKey: string; urls: { agent: string } };

beforeAll(async () => {
  const model = resources.use(await startModelServer(({ messages }) => BUILT[messages.at(-1).content]));
  const fleet = resources.use(
    await startFleet({ executors: 1, gateways: 1, settings: { TOOLYARD_POOL_WORKSPACES: "default" } }),
  );
  await Promise.all([
    fleet.add("execution", { TOOLYARD_POOL: "guests", TOOLYARD_POOL_WORKSPACES: "a,b,c,code,general_code" }),
    fleet.add("prompt-generation"),
    fleet.add("agent", model.settings),
  ]);
  stack = { adminKey: FLEET_KEY, urls: { agent: fleet.urls[0] } };
  await until(async () => (await api(FLEET_KEY, fleet.urls[0]).get("/v1/pools")).body.data.length === 2);
}, 120_000);
afterAll(() => resources.disposeAsync());

test("a workspace that is barred from the default pool uploads, drafts, edits and uses general tools", async () => {
  const author = await newAuthor({ stack, workspace: "a" });
  const { body: draft } = await author.post("/v1/prompt-drafts", fileForm("fee.py", FEE));
  const read = async () => (await author.get(`/v1/prompt-drafts/${draft.id}`)).body;
  await until(async () => !["queued", "running"].includes((await read()).status));
  expect(await read()).toMatchObject({ status: "succeeded", example_status: "ran" });

  expect((await author.post("/api/v1/agents/custom_tools", fileForm("fee.py", FEE))).status).toBe(201);
  expect((await author.patch(`${TOOLS}/fee`, { code_src: FEE.replace("7", "8") })).status).toBe(200);
  const blocks = [{ language: "python", code: "from fee import fee\nprint(fee())", tool: "fee" }];
  expect((await author.post("/v1/executions?wait=30", { blocks })).body).toMatchObject({
    output: "8\n",
    pool: "guests",
  });
});

test("its plain code and containers go to the pool that it may use, as its tools do", async () => {
  const author = await newAuthor({ stack, workspace: "b" });
  const { body } = await author.post("/v1/executions?wait=30", { blocks: [{ language: "sh", code: "echo hi" }] });
  expect(body).toMatchObject({ output: "hi\n", pool: "guests" });
  expect((await author.post("/v1/containers", { name: "c" })).body).toMatchObject({ pool: "guests" });
});

test("it builds, tests and calls a typed tool", async () => {
  const author = await newAuthor({ stack, workspace: "b" });
  const { id } = await author.published(typedSource());
  expect(await author.invoke(id)).toMatchObject({ output: { value: 1 } });
});

test("an upload can tie its tool to a pool that the workspace may use", async () => {
  const author = await newAuthor({ stack, workspace: "c" });
  expect((await author.upload("fee.py", FEE, { pool: "default" })).status).toBe(403);
  expect((await author.post("/v1/prompt-drafts", fileForm("fee.py", FEE, { pool: "default" }))).status).toBe(403);
  expect((await author.upload("fee.py", FEE, { pool: "guests" })).body.tools).toMatchObject([{ pool: "guests" }]);
  expect((await author.upload("fee.py", FEE, { replace: true })).body.tools).toMatchObject([{ pool: "guests" }]);
});

test("a workspace with no pool is told so", async () => {
  const { status, body } = await (await newAuthor({ stack })).upload("fee.py", FEE);
  expect([status, body.detail]).toEqual([403, expect.stringContaining("may not use the pool")]);
});

test.for(Object.keys(BUILT))("the Tool Builder makes a %s tool for it", async (tool_type) => {
  const author = await newAuthor({ stack, workspace: tool_type });
  const request = chatRequest(tool_type, { agent_type: "tool_builder", tool_type, agent_max_turns: 1 });
  expect((await author.post("/v1/chat/completions", request)).body).toMatchObject({
    usage: { tool: { passed: true } },
  });
});
