import { newJobId, producedFileId, RESULTS_STREAM, randomHex, subjects } from "@toolyard/jobs";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { migrate } from "../../services/registry/src/database/migrations.ts";
import { FileIndex } from "../../services/registry/src/files/file-index.ts";
import { History } from "../../services/registry/src/history/history.ts";
import { api, connectToServers, fenced, newKey, runCode, until } from "../support/index.ts";
import { silent } from "./services.ts";

const servers = await connectToServers();
afterAll(() => servers[Symbol.asyncDispose]());

const recorded = (id) =>
  until(() => servers.database.collection("executions").findOne({ id, finished_at: { $exists: true } }));

function emptyDatabase() {
  const database = servers.mongo.db(`test-${randomHex()}`);
  onTestFinished(() => database.dropDatabase());
  return database;
}

async function finishedJob() {
  const { id: keyId, key, workspace } = await newKey();
  const { usage, files } = await runCode(fenced("echo hello | tee a.txt", "sh"), { key });
  const result = await servers.results.find(workspace, usage.execution_id);
  return { keyId, key, workspace, result, fileId: files["a.txt"] };
}

test("a job is recorded with its caller, code and output, and its files are listed for 30 days", async () => {
  const { keyId, key, workspace, result, fileId } = await finishedJob();
  expect(await recorded(result.id)).toMatchObject({
    workspace,
    key_id: keyId,
    status: "succeeded",
    transcript: { output: "hello\n", job_json: expect.stringContaining("tee a.txt") },
  });
  const file = await until(async () => (await api(key).get("/v1/files")).body.data[0]);
  expect(file).toMatchObject({ id: fileId, purpose: "assistants_output", expires_at: file.created_at + 30 * 86_400 });
});

test("a result that comes again is recorded once, and does not bring a deleted file back", async () => {
  const { key, workspace, result, fileId } = await finishedJob();
  await recorded(result.id);
  expect((await api(key).delete(`/v1/files/${fileId}`)).status).toBe(200);

  await servers.bus.manager.streams.purge(RESULTS_STREAM, { filter: subjects.result(workspace, result.id) });
  const later = { ...result, id: newJobId(), files: [] };
  await Promise.all([result, later].map((it) => servers.results.offer(workspace, it)));
  await recorded(later.id);
  expect(await servers.database.collection("executions").countDocuments({ workspace })).toBe(2);
  expect((await api(key).get(`/v1/files/${fileId}`)).status).toBe(404);
  expect((await api(key).get("/v1/files")).body.data).toEqual([]);
});

test("a produced file's id works before its result has reached the index", async () => {
  const { workspace, result, fileId } = await finishedJob();
  const index = new FileIndex(emptyDatabase(), servers.results, 30);
  await expect(index.get({ workspace: "another" }, [fileId])).rejects.toMatchObject({ code: "not_found" });
  expect(await index.get({ workspace }, [fileId])).toMatchObject([{ filename: "a.txt", bytes: 6 }]);
  await expect(index.get({ workspace }, [producedFileId(result.id, "1x9", 0)])).rejects.toMatchObject({
    code: "not_found",
  });
});

test("results that MongoDB would not take as they are hold up nothing", async () => {
  const { workspace, result } = await finishedJob();
  const transcripts = [
    { output: "\0", job_json: "{}" },
    { output: "x".repeat(17 * 2 ** 20), job_json: null },
    ...Array(300).fill({ output: "", job_json: null }),
  ];
  await servers.bus.jetstream.publish(subjects.result(workspace, "unreadable"), "{");
  const offer = (transcript) => servers.results.offer(workspace, { ...result, id: newJobId(), files: [], transcript });
  await Promise.all(transcripts.map(offer));
  const count = () => servers.database.collection("executions").countDocuments({ workspace });
  await until(async () => (await count()) === transcripts.length + 1);
});

test("replicas can migrate one database at the same time", async () => {
  const database = emptyDatabase();
  await Promise.all([migrate(database, silent), migrate(database, silent), migrate(database, silent)]);
  const numbers = (it) => it.collection("migrations").distinct("_id");
  expect(await numbers(database)).toEqual(await numbers(servers.database));
  expect(await database.collection("keys").indexes()).toContainEqual(expect.objectContaining({ unique: true }));
});

test.for([{ "tools.name": "rare" }, { pool: "big" }, { pool: "heavy" }, { key_id: "rare" }])(
  "a list by %j reads only the jobs that match",
  async (wanted) => {
    const database = emptyDatabase();
    await migrate(database, silent);
    const executions = database.collection("executions");
    const usual = { workspace: "a", pool: "default", key_id: "usual", tools: [] };
    const rare = "tools.name" in wanted ? { tools: [{ name: "rare" }] } : wanted;
    await executions.insertMany(
      Array.from({ length: 200 }, (_, queued_at) => ({ ...usual, queued_at, ...(queued_at === 0 && rare) })),
    );
    const list = executions.find({ workspace: "a", ...wanted }, { sort: { queued_at: -1, _id: -1 }, limit: 50 });
    expect((await list.explain("executionStats")).executionStats).toMatchObject({ nReturned: 1, totalDocsExamined: 1 });
  },
);

test("the audit trail of one key is read without the others' entries", async () => {
  const database = emptyDatabase();
  await migrate(database, silent);
  const audit = database.collection("audit");
  await audit.insertMany(Array.from({ length: 200 }, (_, n) => ({ workspace: "a", key_id: n ? "usual" : "rare" })));
  const list = audit.find({ workspace: "a", key_id: "rare" }, { sort: { _id: -1 }, limit: 50 });
  expect((await list.explain("executionStats")).executionStats).toMatchObject({ nReturned: 1, totalDocsExamined: 1 });
});

test("a result is kept when its job is recorded as queued at the same moment", async () => {
  const database = emptyDatabase();
  const history = new History(database);
  const writes = Array.from({ length: 200 }, (_, id) => [
    history.addFinished([{ workspace: "default", result: { id, status: "succeeded" } }]),
    history.addQueued([{ job: { workspace: "default", id, status: "queued" }, message: {} }]),
  ]);
  await Promise.all(writes.flat());
  expect(await database.collection("executions").countDocuments({ status: "succeeded" })).toBe(200);
});
