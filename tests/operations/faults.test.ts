import { setTimeout } from "node:timers/promises";
import { JOBS_STREAM, poolConsumer, RESULTS_STREAM, subjects } from "@toolyard/jobs";
import { objectKeys } from "@toolyard/store";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { FileIndex } from "../../services/registry/src/files/file-index.ts";
import { api, connectToServers, FLEET_KEY, fileForm, startFleet, until } from "../support/index.ts";

/** `FAULT_JOBS=2000 npm test -- faults` is the long version. */
const JOBS = Number(process.env.FAULT_JOBS ?? 200);
const ROUNDS = Math.ceil(JOBS / 1000);
const CALLERS = 12;
/** Longer than any wait that a call asks for, plus the deadline of the calls behind it. */
const HANG_MS = 60_000;

type Fleet = Awaited<ReturnType<typeof startFleet>>;

/** What a careful caller does: try another gateway after an outage or a refusal. */
async function patiently(
  fleet: Fleet,
  call: (http: ReturnType<typeof api>, init: RequestInit) => Promise<{ status: number; body }>,
) {
  for (let tries = 0; tries < 600; tries++) {
    const http = api(FLEET_KEY, fleet.urls[Math.floor(Math.random() * fleet.urls.length)]);
    const answer = await call(http, { signal: AbortSignal.timeout(HANG_MS) }).catch((error) => {
      if (error.name === "TimeoutError") throw new Error("A caller hung");
    });
    if (answer && answer.status < 300) return answer.body;
    if (answer) expect(answer.status, JSON.stringify(answer.body)).toBeOneOf([429, 503]);
    await setTimeout(100);
  }
  throw new Error("The service did not come back");
}

/** Sends jobs while the faults happen, one after another, spread evenly among the jobs. */
async function underLoad(fleet: Fleet, jobs: number, faults: (() => Promise<unknown>)[]) {
  const results = [];
  let sent = 0;
  let faultsDone = 0;
  const caller = async () => {
    while (sent < jobs) {
      const number = sent++;
      // Jobs are held back, so that each fault meets its share of them.
      await until(() => number < (jobs * (faultsDone + 1)) / faults.length || faultsDone === faults.length, {
        timeoutMs: 300_000,
      });
      const code = `import time\ntime.sleep(${(number % 4) * 0.05})\nopen("n.txt", "w").write("${number}")\nprint(${number})`;
      const job = { id: `job-${number}`, blocks: [{ language: "python", code }] };
      let result = await patiently(fleet, (http, init) => http.post("/v1/executions?wait=5", job, init));
      // From here on it has been accepted, and is not sent again.
      while (!result.finished_at)
        result = await patiently(fleet, (http, init) => http.get(`/v1/executions/${job.id}?wait=5`, init));
      results[number] = result;
    }
  };
  const breaker = async () => {
    for (const fault of faults) {
      await until(() => sent >= Math.min((jobs * (faultsDone + 0.3)) / faults.length, jobs), { timeoutMs: 300_000 });
      await fault();
      faultsDone++;
    }
  };
  await Promise.all([breaker(), ...Array.from({ length: CALLERS }, caller)]);
  return results;
}

async function expectOneWholeResultEach(fleet: Fleet, results) {
  await using servers = await connectToServers(fleet);
  const { state } = await servers.bus.manager.streams.info(RESULTS_STREAM, {
    subjects_filter: subjects.result("*", "*"),
  });
  expect(state.subjects).toEqual(Object.fromEntries(results.map(({ id }) => [subjects.result("default", id), 1])));
  for (const [number, result] of results.entries()) {
    expect(result).toMatchObject({ status: "succeeded", output: `${number}\n`, files: [{ name: "n.txt" }] });
    expect(await patiently(fleet, (http, init) => http.get(`/v1/files/${result.files[0].id}/content`, init))).toBe(
      String(number),
    );
  }
  const history = servers.database.collection("executions");
  const statuses = () => history.aggregate([{ $sortByCount: "$status" }]).toArray();
  await expect.poll(statuses, { timeout: 90_000 }).toEqual([{ _id: "succeeded", count: results.length }]);
  const recorded = await history.find().toArray();
  expect(recorded.map(({ files }) => files[0].id).sort()).toEqual(results.map(({ files }) => files[0].id).sort());
  return recorded;
}

test("every accepted job has one result while services and servers are killed", { timeout: 1_500_000 }, async () => {
  await using fleet = await startFleet();
  await using servers = await connectToServers(fleet);
  const killed = (victim) => async () => {
    await victim.stop("SIGKILL");
    await victim.start();
  };
  // The only executor is frozen with jobs in hand, and wakes to find them done by another.
  const [sleeper, other] = fleet.executors;
  await other.stop("SIGTERM");
  async function frozenPastItsLease() {
    const pool = () => servers.bus.manager.consumers.info(JOBS_STREAM, poolConsumer("default"));
    await until(async () => (await pool()).num_ack_pending > 0);
    sleeper.running.signal("SIGSTOP");
    const redelivered = () =>
      servers.database
        .collection("executions")
        .countDocuments({ attempt: { $gt: 1 }, finished_at: { $gt: frozenAt + 5000 } });
    const frozenAt = Date.now();
    await other.start();
    await until(redelivered, { timeoutMs: 60_000 }).finally(() => sleeper.running.signal("SIGCONT"));
  }
  const everyFault = [
    ...fleet.executors,
    fleet.gateways[0],
    fleet.registries[0],
    ...fleet.natsNodes,
    fleet.mongo,
    fleet.minio,
  ].map(killed);
  const shuffled = await fc.sample(fc.shuffledSubarray(everyFault, { minLength: everyFault.length }), {
    seed: 7,
    numRuns: ROUNDS,
  });
  // A cluster ends up without one of its nodes for good.
  const loss = fleet.natsNodes.slice(1, 2).map((node) => () => node.stop("SIGKILL"));
  const results = await underLoad(fleet, JOBS, [frozenPastItsLease, ...shuffled.flat(), ...loss]);
  const recorded = await expectOneWholeResultEach(fleet, results);
  expect(recorded.filter(({ attempt }) => attempt > 1).length).toBeGreaterThan(0);
});

test("a rolling restart of every service loses and repeats nothing", { timeout: 900_000 }, async () => {
  await using fleet = await startFleet({ registries: 2 });
  const restarts = [
    ...fleet.gateways,
    ...fleet.executors,
    ...fleet.registries,
    await fleet.add("prompt-generation"),
    await fleet.add("agent"),
  ].map((member) => async () => {
    expect(await member.stop("SIGTERM")).toBe(0);
    await member.start();
  });
  const recorded = await expectOneWholeResultEach(fleet, await underLoad(fleet, JOBS, restarts));
  expect(recorded.filter(({ attempt }) => attempt !== 1)).toEqual([]);
});

test("of failed uploads, the sweep keeps only one that a stalled database has listed late", async () => {
  await using fleet = await startFleet({ executors: 1, gateways: 1 });
  const http = api(FLEET_KEY, fleet.urls[0]);
  const listed = async () => (await http.get("/v1/files")).body.data[0];
  // The gateway now knows the key, and the registry has a connection.
  await listed();
  process.kill(fleet.mongo.pid, "SIGSTOP");
  const upload = http.post("/v1/files", fileForm("late.txt", "whole"));
  expect((await upload.finally(() => process.kill(fleet.mongo.pid, "SIGCONT"))).status).toBe(503);
  const late = await until(listed);
  expect((await http.get(`/v1/files/${late.id}/content`)).body).toBe("whole");
  await fleet.registries[0].stop("SIGKILL");
  expect((await http.post("/v1/files", fileForm("never.txt", "unlisted"))).status).toBe(503);

  await using servers = await connectToServers(fleet);
  const index = new FileIndex(servers.database, servers.results, 30);
  await index.removeUnlisted(servers.store, new Date(Date.now() - 600_000));
  expect(await servers.objectKeys("files/")).toHaveLength(2);
  await index.removeUnlisted(servers.store, new Date(Date.now() + 600_000));
  const key = objectKeys.file("default", late.id);
  expect([await servers.objectKeys("files/"), await servers.objectKeys(objectKeys.unconfirmedUploads)]).toEqual([
    [key],
    [],
  ]);
  expect(String(await servers.readObject(key))).toBe("whole");
});
