import { connectToRegistry } from "@toolyard/rpc";
import { afterAll, beforeAll, expect, test } from "vitest";
import {
  api,
  connectToServers,
  FLEET_KEY,
  newAuthor,
  startFleet,
  startStack,
  temporaryFolder,
  typedSource,
  until,
  upload,
} from "../support/index.ts";

let fleet: Awaited<ReturnType<typeof startFleet>>;
let stack: { adminKey: string; urls: { agent: string } };
let operator: ReturnType<typeof api>;
const shell = (code: string, fields = {}) => ({ blocks: [{ language: "sh", code }], ...fields });
const pool = async (name: string) => (await operator.get("/v1/pools")).body.data.find((it) => it.name === name);

beforeAll(async () => {
  const settings = { TOOLYARD_MAX_JOBS_PER_KEY: "3", TOOLYARD_MAX_QUEUED_JOBS: "5", TOOLYARD_MAX_ATTEMPTS: "1" };
  fleet = await startFleet({ executors: 1, gateways: 1, settings });
  stack = { adminKey: FLEET_KEY, urls: { agent: fleet.urls[0] } };
  operator = api(FLEET_KEY, fleet.urls[0]);
});
afterAll(() => fleet[Symbol.asyncDispose]());

test("a pool has its own limits and workspaces, and a tool can be tied to it", async () => {
  const own = {
    TOOLYARD_POOL: "small",
    TOOLYARD_POOL_WORKSPACES: "lab",
    TOOLYARD_JOB_SECONDS: "1",
    TOOLYARD_JOB_MEMORY_BYTES: String(2 ** 28),
  };
  const executor = await fleet.add("execution", own);
  await until(() => pool("small"));
  const [lab, outsider] = [await newAuthor({ stack, workspace: "lab" }), await newAuthor({ stack })];
  const run = (caller, job) => caller.post("/v1/executions?wait=30", { ...job, pool: "small" });
  expect((await run(lab, shell("sleep 60"))).body).toMatchObject({ status: "timed_out", pool: "small" });
  expect((await run(lab, shell("", { limits: { memory_bytes: 2 ** 30 } }))).body.detail).toContain("limit of 256 MiB");
  const mistyped = async (caller) => (await caller.post("/v1/executions", shell("", { pool: "smal" }))).body.detail;
  expect([await mistyped(lab), await mistyped(outsider)]).toEqual([
    'No executor is serving the pool "smal". This workspace can use: default, small.',
    'No executor is serving the pool "smal". This workspace can use: default.',
  ]);
  expect((await run(outsider, shell(""))).status).toBe(403);
  expect((await outsider.get("/v1/pools")).body.data).toEqual([
    expect.not.objectContaining({ executors: expect.anything() }),
  ]);

  const { id } = await lab.published(typedSource(), { pool: "small" });
  const call = async (fields) => (await lab.post("/v1/executions?wait=30", { call: { tool: id }, ...fields })).body;
  expect([await call({}), await call({ pool: "default" })]).toMatchObject([
    { pool: "small", status: "succeeded" },
    { error: { code: "forbidden" } },
  ]);

  await executor.stop();
  const refused = await run(lab, shell(""));
  expect([refused.status, refused.headers.get("retry-after")]).toEqual([503, "2"]);
});

test("a key past its quota gets 429 while others are served, and so does everyone once the queue is full", async () => {
  const [greedy, other] = [await newAuthor({ stack }), await newAuthor({ stack })];
  const send = async (caller, count: number) => {
    const answers = [];
    while (answers.length < count)
      answers.push(await caller.post("/v1/executions", shell("sleep 60", { label: "held" })));
    return answers;
  };
  const [first, second] = [await send(greedy, 4), await send(other, 3)];
  expect([...first, ...second].map(({ status }) => status)).toEqual([202, 202, 202, 429, 202, 202, 429]);
  expect([first[3].body.detail, second[2].body.detail]).toEqual([
    expect.stringContaining("PER_KEY"),
    expect.stringContaining("queue is full"),
  ]);
  expect(first[3].headers.get("retry-after")).toBe("1");
  for (const caller of [greedy, other]) await caller.post("/v1/executions/cancel", { label: "held" });
  await until(async () => (await pool("default")).running_jobs === 0);
});

test("a drained executor finishes its job and takes no more, until it is resumed", async () => {
  const { body: job } = await operator.post("/v1/executions", shell("sleep 1; echo finished"));
  const [{ id }] = (await until(async () => (await pool("default")).running_jobs === 1 && pool("default"))).executors;
  expect((await operator.post(`/v1/executors/${id}/drain`)).body.accepting).toBe(false);
  await until(async () => (await operator.get("/health")).status === 503);
  expect(await operator.post("/v1/executions", shell(""))).toMatchObject({
    status: 503,
    body: { detail: expect.stringContaining("is draining") },
  });
  expect((await operator.get(`/v1/executions/${job.id}?wait=30`)).body.output).toBe("finished\n");
  await operator.post(`/v1/executors/${id}/resume`);
  await until(async () => (await operator.post("/v1/executions?wait=30", shell(""))).body.status === "succeeded");
});

test("a job whose executors keep dying ends as lost, with a dead letter", async () => {
  const { body: job } = await operator.post("/v1/executions", shell("sleep 600 # the culprit"));
  await until(async () => (await operator.get(`/v1/executions/${job.id}`)).body.status === "running");
  await fleet.executors[0].stop("SIGKILL");
  const unserved = await until(async () => (await pool("default")).executors.length === 0 && pool("default"));
  expect(unserved).toMatchObject({ running_jobs: 1, limits: null });
  await fleet.executors[0].start();
  expect((await operator.get(`/v1/executions/${job.id}?wait=40`)).body.status).toBe("lost");
  const letter = await until(async () => (await operator.get("/v1/dead-letters")).body.data[0]);
  expect(letter).toMatchObject({ id: job.id, workspace: "default", job_json: expect.stringContaining("the culprit") });
});

test("each service's credentials reach only what it needs", async () => {
  const [{ settings: executor }, { settings: gateway }] = [fleet.executors[0], fleet.gateways[0]];
  expect(Object.keys(executor).filter((name) => /MONGO|MASTER|ADMIN/.test(name))).toEqual([]);
  using asExecutor = connectToRegistry(executor, executor.TOOLYARD_EXECUTION_TOKEN);
  using asGateway = connectToRegistry(gateway, gateway.TOOLYARD_GATEWAY_TOKEN);
  await expect(asExecutor.keys.CreateKey({ name: "a", workspace: "a", scopes: ["admin"] })).rejects.toThrow(
    /may not call/,
  );
  await expect(asGateway.toolRuns.OpenTool({})).rejects.toThrow(/may not call/);
  await using servers = await connectToServers({ settings: { ...fleet.settings, ...executor } });
  await expect(servers.bus.jetstream.publish("toolyard.jobs.default.default.key", "{}")).rejects.toThrow(/permission/i);
  await expect(servers.bus.manager.streams.purge("TOOLYARD_RESULTS")).rejects.toThrow(/permission/i);
});

test("retention removes expired files and old history, and nothing else", async () => {
  await using home = await temporaryFolder();
  const start = () => startStack({ TOOLYARD_HOME: home.path, TOOLYARD_PRELOAD: "none" });
  const ids: Record<string, { id: string; files: { id: string }[] }> = {};
  let uploaded: string;
  {
    await using stack = await start();
    await using servers = await connectToServers(stack);
    const http = api(stack.adminKey, stack.urls.agent);
    uploaded = await upload("kept.txt", "kept", { stack });
    for (const name of ["old", "new"])
      ids[name] = (await http.post("/v1/executions?wait=30", shell("touch f; seq 100000"))).body;
    const [executions, files] = ["executions", "files"].map((name) => servers.database.collection(name));
    await until(
      async () =>
        (await files.countDocuments()) === 3 && (await executions.countDocuments({ status: "succeeded" })) === 2,
    );
    const longAgo = Date.now() - 31 * 86_400_000;
    await executions.updateOne({ id: ids.old.id }, { $set: { finished_at: longAgo } });
    await executions.insertOne({ workspace: "default", id: "never-ended", status: "running", queued_at: longAgo });
    await files.updateOne({ id: ids.old.files[0].id }, { $set: { expires_at: new Date() } });
    await files.updateOne({ id: uploaded }, { $set: { created_at: new Date(longAgo) } });
  }
  await using stack = await start();
  await using servers = await connectToServers(stack);
  await until(() => stack.logs().includes("removed what had expired"));
  const kept = [
    `files/default/${uploaded}`,
    `files/default/${ids.new.files[0].id}`,
    `transcripts/default/${ids.new.id}-1.json`,
  ];
  expect((await servers.objectKeys()).sort()).toEqual(kept.sort());
  expect(await servers.database.collection("executions").distinct("id")).toEqual([ids.new.id]);
  expect(await servers.database.collection("files").countDocuments()).toBe(2);
});
