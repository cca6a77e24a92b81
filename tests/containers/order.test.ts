import { inboxOf, JOBS_STREAM, newJobId, subjects } from "@toolyard/jobs";
import { objectKeys } from "@toolyard/store";
import { afterAll, beforeAll, expect, test } from "vitest";
import { api, connectToServers, descendants, FLEET_KEY, fileForm, startFleet, until } from "../support/index.ts";

const PLACES = 4;
const resources = new AsyncDisposableStack();
let fleet: Awaited<ReturnType<typeof startFleet>>;
let servers: Awaited<ReturnType<typeof connectToServers>>;
let keyId: string;
let second: (typeof fleet.executors)[number];

const through = (gateway: number) => api(FLEET_KEY, fleet.urls[gateway % 2]);
const create = async () => (await through(0).post("/v1/containers", { name: "test" })).body.id;
const shell = (container, code) => ({ container, blocks: [{ language: "sh", code }] });
const send = async (job, gateway = 0) => (await through(gateway).post("/v1/executions", job)).body.id;
const run = async (job, seconds = 50) => (await through(0).post(`/v1/executions?wait=${seconds}`, job)).body;
const cancel = (id) => through(0).post(`/v1/executions/${id}/cancel`, {});
const isSleeping = (executor) => descendants(executor.running.pid).some(({ name }) => name === "sleep");
const numbers = (count) => Array.from({ length: count }, (_, index) => index);
const append = (container, number) => shell(container, `echo ${number} >> log`);
const logOf = async (container) => (await run(shell(container, "cat log"))).output.trim().split("\n").map(Number);

/** Sends jobs as a NATS publisher does, each without waiting for the receipt of the one before. */
function publish(jobs) {
  const subject = subjects.job({ pool: "default", workspace: "default", keyId });
  const request = (job) =>
    servers.bus.connection.request(subject, JSON.stringify({ id: newJobId(), ...job }), { timeout: 10_000 });
  return Promise.all(jobs.map(request));
}

/** Makes the container's jobs fail and be tried again, until the result is called. */
async function breakContainer(container) {
  const file = (await through(0).post(`/v1/containers/${container}/files`, fileForm("a", "text"))).body.id;
  const objectKey = objectKeys.containerFile("default", container, file);
  await servers.store.remove(objectKey);
  return () => servers.store.put(objectKey, Buffer.from("text"));
}

beforeAll(async () => {
  const settings = { TOOLYARD_MAX_RUNNING_JOBS: String(PLACES), TOOLYARD_EXECUTOR_DRAIN_SECONDS: "0.2" };
  fleet = resources.use(await startFleet({ executors: 1, settings }));
  servers = resources.use(await connectToServers(fleet));
  keyId = (await run(shell(undefined, "true"))).key_id;
});
afterAll(() => resources.disposeAsync());

test("a job that must be tried again keeps its place ahead of later ones", async () => {
  const container = await create();
  const restore = await breakContainer(container);
  await send(append(container, 0));
  await until(() => fleet.executors[0].running.logs().includes("could not finish a job"));
  await restore();
  await publish([append(container, 1)]);
  await send(append(container, 2), 1);
  expect(await logOf(container)).toEqual([0, 1, 2]);
});

test("jobs that only wait for a container keep no other job out, and can be cancelled", async () => {
  const container = await create();
  const blocker = await send(shell(container, "sleep 600"));
  const waiting = await Array.fromAsync(numbers(PLACES), (number) => send(append(container, number)));
  const other = await run(shell(undefined, "echo other"), 10);
  await cancel(waiting[1]);
  await cancel(blocker);
  expect(other.output).toBe("other\n");
  expect(await logOf(container)).toEqual([0, 2, 3]);
});

test("a holder learns the order of a warm container's jobs without asking the queue", async () => {
  const container = await create();
  const { connection } = servers.bus;
  let questions = 0;
  const subscription = connection.subscribe(`$JS.API.STREAM.MSG.GET.${JOBS_STREAM}`, {
    callback: (_, { reply }) => void (reply.startsWith(inboxOf("execution")) && questions++),
  });
  await connection.flush();
  await run(shell(container, "true"));
  await connection.flush();
  const whenCold = questions;
  for (const _ of numbers(10)) await run(shell(container, "true"));
  await subscription.drain();
  expect(whenCold).toBeGreaterThan(0);
  expect(questions).toBe(whenCold);
});

test("large jobs of containers share the executor's memory budget", async () => {
  // A key's share of the budget is at most 32 MiB.
  const stdin = "x".repeat(11_500_000);
  const large = async (code) => ({ ...shell(await create(), code), stdin });
  const blockers = [await send(await large("sleep 600")), await send(await large("sleep 600"))];
  await until(() => isSleeping(fleet.executors[0]));
  const third = await send(await large("true"));
  expect((await run(shell(undefined, "sleep 0.5"))).status).toBe("succeeded");
  const freedAt = Date.now();
  await Promise.all(blockers.map(cancel));
  const ended = await until(() => servers.results.find("default", third));
  expect(ended.status).toBe("succeeded");
  expect(ended.started_at).toBeGreaterThanOrEqual(freedAt);
});

test("a draining holder still takes the job that its other jobs wait for", async () => {
  const container = await create();
  await run(append(container, 0));
  const [holder] = (await through(0).get("/v1/pools")).body.data[0].executors.map(({ id }) => id);
  second = await fleet.add("execution");
  const failures = () => fleet.executors[0].running.logs().split("could not finish a job").length;
  const failuresBefore = failures();
  const restore = await breakContainer(container);
  await send(append(container, 1));
  await until(() => failures() > failuresBefore);
  await restore();
  await send(append(container, 2));
  await servers.bus.announce(subjects.drain(holder), { draining: true });
  const log = await logOf(container);
  await servers.bus.announce(subjects.drain(holder), { draining: false });
  expect(log).toEqual([0, 1, 2]);
});

test("jobs run in the order accepted across gateways and executors, a drain and their holder's death", {
  timeout: 120_000,
}, async () => {
  const container = await create();
  await run(append(container, 0));
  second ??= await fleet.add("execution");
  const third = await fleet.add("execution");
  let count = 1;
  async function sendMore() {
    await publish(numbers(6).map(() => append(container, count++)));
    for (const gateway of numbers(2)) await send(append(container, count++), gateway);
  }
  await sendMore();

  const blocker = await send(shell(container, "sleep 600"));
  const all = [fleet.executors[0], second, third];
  const first = await until(() => all.find(isSleeping));
  await sendMore();
  const stopped = first.stop("SIGTERM");
  await sendMore();
  expect(await stopped).toBe(0);

  const holder = await until(() => all.find((executor) => executor !== first && isSleeping(executor)));
  await holder.stop("SIGKILL");
  await sendMore();
  await cancel(blocker);
  expect(await logOf(container)).toEqual(numbers(count));
});
