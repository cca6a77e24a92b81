import { join } from "node:path";
import { promisify } from "node:util";
import { Client, credentials, Metadata } from "@grpc/grpc-js";
import { type Job, JobClient, newJob, subjects } from "@toolyard/jobs";
import { createLogger } from "@toolyard/logging";
import { objectKeys } from "@toolyard/store";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { z } from "zod";
import { api, connectToServers, newKey, sharedStack, spawnToolyard, TOOLYARD, until } from "../support/index.ts";

const resources = new AsyncDisposableStack();
let servers: Awaited<ReturnType<typeof connectToServers>>;
let jobs: JobClient;
let owner: Awaited<ReturnType<typeof newKey>>;
let http: ReturnType<typeof api>;

beforeAll(async () => {
  servers = resources.use(await connectToServers());
  jobs = resources.use(new JobClient(servers.bus, servers.store, createLogger("silent")));
  owner = await newKey();
  http = api(owner.key);
  await until(() => jobs.canRunJobs("default"));
});
afterAll(() => resources.disposeAsync());

const originIn = (pool: string) => ({ pool, workspace: owner.workspace, keyId: owner.id });
const laterJob = (code: string, fields = {}) =>
  ({
    ...newJob({ kind: "blocks", blocks: [] }),
    blocks: [{ language: "sh", code, execute: true, hint: { is: "new" } }],
    limits: { output_bytes: 4096, priority: 3 },
    billing: { project: "new" },
    ...fields,
  }) as Job;

describe("a job with fields of a later release", () => {
  test.each([
    ["in its message", ""],
    ["in the store", `# ${"x".repeat(300_000)}`],
  ])("runs if a service sends it %s", async (_, padding) => {
    const result = await jobs.run(originIn("default"), laterJob(`echo ran ${padding}`));
    expect(result).toMatchObject({ status: "succeeded", transcript: { output: "ran\n" } });
  });

  test("is refused if a publisher or a caller of HTTP sends it", async () => {
    const job = { id: "strict", blocks: [{ language: "sh", code: "echo ran", hint: 1 }] };
    await servers.bus.connection.request(subjects.job(originIn("default")), JSON.stringify(job), { timeout: 10_000 });
    const { error } = await until(() => servers.results.find(owner.workspace, job.id));
    expect(error.message).toMatch(/malformed.*"hint"/);
    expect((await http.post("/v1/executions", { ...job, id: "strict-too" })).status).toBe(400);
  });
});

test.each(["message", "store"])("a later release's events are read, with the transcript in the %s", async (where) => {
  // The test is the pool's only executor.
  const pool = `later-${where}`;
  const later = { v: 2, later: { nested: [1] } };
  const { limits, ...real } = jobs.presence.list("default")[0];
  const executor = { ...real, ...later, id: pool, pool, workspaces: [owner.workspace], limits: { ...limits, gpus: 1 } };
  const announce = (has_left = false) => servers.bus.publish(subjects.executor(pool), { ...executor, has_left });
  using leaving = new DisposableStack();
  leaving.defer(() => announce(true));
  leaving.use(setInterval(announce, 100));
  await until(
    async () =>
      (await http.post("/v1/executions", { id: pool, pool, blocks: [{ language: "sh", code: "" }] })).status === 202,
  );

  const heard: string[] = [];
  const listeners = { onStarted: () => heard.push("started"), onOutput: (text: string) => heard.push(text) };
  using watch = jobs.watch(originIn(pool), pool, listeners);
  const waiting = http.get(`/v1/executions/${pool}?wait=30`);
  const heading = { ...later, id: pool, attempt: 1 };
  servers.bus.publish(subjects.event(owner.workspace, pool, "started"), heading);
  servers.bus.publish(subjects.event(owner.workspace, pool, "output"), { ...heading, sequence: 0, text: "hello" });
  await until(() => heard.length === 2);

  const blocks = [{ exit_code: 1, wall_ms: 1, cpu_ms: 1, peak_memory_bytes: 1, limit_hit: "gpu", ...later }];
  const results = [
    { type: "chart", series: [] },
    { type: "image", mime_type: "image/avif", filename: "a.avif" },
    { type: "html", text: "<b>", ...later },
  ];
  const ending = { status: "over_budget", exit_code: 1, blocks, files: [], ...later };
  const transcript = {
    output: "hello",
    job_json: null,
    results,
    cases: [{ ...ending, output: "", results }],
    returned: { value_json: null, problem: { kind: "quota", message: "No budget is left." } },
    ...later,
  };
  if (where === "store")
    await servers.store.put(objectKeys.transcript(owner.workspace, pool, 1), Buffer.from(JSON.stringify(transcript)));
  const times = { queued_at: Date.now(), started_at: Date.now(), finished_at: Date.now() };
  const result = { ...heading, ...ending, ...times, pool, key_id: owner.id, error: null };
  await servers.bus.jetstream.publish(
    subjects.result(owner.workspace, pool),
    JSON.stringify({ ...result, transcript: where === "store" ? null : transcript }),
  );

  const known = { status: "failed", blocks: [{ limit_hit: null }], results: [{ type: "html", text: "<b>" }] };
  const shown = {
    ...known,
    output: "hello",
    cases: [known],
    problem: { kind: "raised", message: "No budget is left." },
  };
  expect((await watch.result()).status).toBe("failed");
  expect(heard).toEqual(["started", "hello"]);
  expect((await waiting).body).toMatchObject(shown);
  await until(async () => (await http.get("/v1/executions?status=failed")).body.data.some(({ id }) => id === pool));
  expect((await http.get(`/v1/executions/${pool}`)).body).toMatchObject(shown);
});

test("a job that needs a newer executor waits for one, and costs the older one nothing", async () => {
  const pool = "mid-upgrade";
  const settings = {
    ...sharedStack().settings,
    TOOLYARD_POOL: pool,
    TOOLYARD_POOL_WORKSPACES: owner.workspace,
    TOOLYARD_PRELOAD: "none",
    TOOLYARD_EXECUTOR_DRAIN_SECONDS: "1",
    TOOLYARD_MAX_RUNNING_JOBS: "1",
  };
  const finished = (executor) => executor.logs().match(/exec-\w+(?=.*"finished a job")/g) ?? [];
  await using older = await spawnToolyard([...TOOLYARD, "serve", "execution"], settings);
  await until(() => jobs.canRunJobs(pool), { timeoutMs: 120_000 });

  const [waiting, large, cancelled] = ["", `# ${"x".repeat(300_000)}`, ""].map((padding) =>
    laterJob(`echo new ${padding}`, { v: 2 }),
  );
  for (const job of [waiting, large, cancelled]) await jobs.submit(originIn(pool), job);
  const plain = laterJob("echo plain");
  expect((await jobs.run(originIn(pool), plain)).status).toBe("succeeded");
  expect((await http.get(`/v1/executions/${waiting.id}`)).body).toMatchObject({ status: "queued", pool });
  expect((await http.post(`/v1/executions/${cancelled.id}/cancel`)).body.status).toBe("cancelled");

  const { id: container } = (await http.post("/v1/containers", { name: "held", pool })).body;
  const first = laterJob("echo first > log", { container });
  await jobs.run(originIn(pool), first);
  const inContainer = [laterJob("echo second >> log", { container, v: 2 }), laterJob("cat log", { container })];
  for (const job of inContainer) await jobs.submit(originIn(pool), job);
  let handovers = 0;
  using _watching = servers.bus.subscribe(subjects.handover("*"), z.object({ id: z.string() }), ({ id }) => {
    if (id === inContainer[0].id) handovers++;
  });

  const laterRelease = { NODE_OPTIONS: `--import=${join(import.meta.dirname, "later-release.ts")}` };
  await using newer = await spawnToolyard([...TOOLYARD, "serve", "execution"], { ...settings, ...laterRelease });
  await newer.ready();
  for (const { id } of [waiting, large]) {
    const result = await until(() => servers.results.find(owner.workspace, id));
    expect(result).toMatchObject({ status: "succeeded", attempt: 1, pool });
  }
  await until(() => finished(newer).length === 2);
  // The older executor holds the container, and is offered the job again and again.
  await until(() => handovers > 2);
  expect(finished(older)).toEqual([plain.id, first.id]);
  const pools = (await http.get("/v1/pools")).body.data.map(({ name }) => name);
  expect(pools.filter((name) => name.startsWith(pool))).toEqual([pool]);

  await older.stop();
  const [second, last] = await Promise.all(
    inContainer.map(({ id }) => until(() => servers.results.find(owner.workspace, id))),
  );
  expect(second).toMatchObject({ status: "succeeded", attempt: 1 });
  expect(last.transcript.output).toBe("first\nsecond\n");
}, 180_000);

test("the registry refuses a service of 0.1.0, whose requests it would misread", async () => {
  const { TOOLYARD_REGISTRY_ADDRESS: address, TOOLYARD_GATEWAY_TOKEN: token } = sharedStack().settings;
  const client = resources.adopt(new Client(address, credentials.createInsecure()), (it) => it.close());
  const metadata = Metadata.fromHttp2Headers({ authorization: `Bearer ${token}` });
  const path = "/toolyard.registry.v1.KeyService/Authenticate";
  const answer = promisify(client.makeUnaryRequest.bind(client))(path, Buffer.from, Buffer.from, "", metadata);
  await expect(answer).rejects.toThrow(/UNAVAILABLE.*0\.1\.0 must be upgraded/);
});
