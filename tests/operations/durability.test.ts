/** What a power cut does to NATS is played here by removing its data. `npm run test:power-cut` does the real thing. */
import { globSync } from "node:fs";
import { rm } from "node:fs/promises";
import { CLAIMS_STREAM, JOBS_STREAM, newJobId, RESULTS_STREAM, subjects } from "@toolyard/jobs";
import { expect, test, vi } from "vitest";
import {
  api,
  connectToServers,
  FLEET_KEY,
  newKey,
  startFleet,
  startStack,
  temporaryFolder,
  until,
} from "../support/index.ts";

// These start their stacks at the same time, which is slow on a small machine.
vi.setConfig({ testTimeout: 180_000 });

const shell = (code: string, fields = {}) => ({ blocks: [{ language: "sh", code }], ...fields });

test.concurrent("acknowledged jobs run, and an ended one keeps its result, though NATS has lost every message", async () => {
  await using home = await temporaryFolder();
  const settings = { TOOLYARD_HOME: home.path, TOOLYARD_PRELOAD: "none", TOOLYARD_MAX_RUNNING_JOBS: "1" };
  await using first = await startStack(settings);
  const { id: keyId, key, workspace } = await newKey({ stack: first });
  let http = api(key, first.urls.agent);
  const send = async (job, query = "") => (await http.post(`/v1/executions${query}`, job)).body.id;
  const end = async (id: string) => (await http.get(`/v1/executions/${id}?wait=30`)).body;

  const ended = await end(await send(shell("sleep 0.1; date +%N")));
  const blocker = await send(shell("sleep 50"));
  const waiting = [await send(shell("echo ran")), await send(shell("echo ran"), "?wait=0.1"), "published"];
  {
    await using servers = await connectToServers(first);
    const job = JSON.stringify(shell("echo ran", { v: 1, id: "published" }));
    await servers.bus.jetstream.publish(subjects.job({ pool: "default", workspace, keyId }), job);
  }
  await first.stop("SIGKILL");
  // The consumers stay, and are now ahead of their streams.
  for (const messages of globSync(`${home.path}/nats/jetstream/*/streams/*/msgs`))
    await rm(messages, { recursive: true, maxRetries: 10 });

  await using second = await startStack(settings);
  http = api(key, second.urls.agent);
  expect((await http.post(`/v1/executions/${blocker}/cancel`)).body.status).toBe("cancelled");
  for (const id of waiting) expect(await end(id)).toMatchObject({ status: "succeeded", output: "ran\n" });
  expect(await end(ended.id)).toEqual({ ...ended, status: "succeeded" });
});

test.concurrent("services that outlive NATS's loss put its jobs back, but one that used the network stays off it", async () => {
  await using fleet = await startFleet({ executors: 1, gateways: 1 });
  await using servers = await connectToServers(fleet);
  const { jetstream, manager } = servers.bus;
  const http = api(FLEET_KEY, fleet.urls[0]);
  const [executor] = fleet.executors;
  executor.running.signal("SIGSTOP");
  for (const id of ["claimed", "connected"]) {
    expect((await http.post("/v1/executions", shell("echo ran", { id }))).status).toBe(202);
  }
  await executor.stop("SIGKILL");
  await servers.results.claim("default", "connected~network", 1);
  await until(() => servers.database.collection("executions").findOne({ has_used_network: true }));

  for (const stream of [JOBS_STREAM, CLAIMS_STREAM]) await manager.streams.purge(stream);
  // These claims have outlived their messages. The second job's caller was still waiting, and sends it again.
  for (const id of ["claimed", "unacknowledged"]) await jetstream.publish(subjects.claim("default", id), "1000");
  await fleet.natsNodes[0].stop("SIGKILL");
  await fleet.natsNodes[0].start();
  await until(() => fleet.registries[0].running.logs().includes("back in the queue"));
  expect(await servers.results.claim("default", "connected~network", 1)).toBe(false);

  await executor.start();
  expect((await http.get("/v1/executions/claimed?wait=30")).body.output).toBe("ran\n");
  const again = await http.post("/v1/executions?wait=30", shell("echo ran", { id: "unacknowledged" }));
  expect(again.body.output).toBe("ran\n");
});

test.concurrent("results that are not recorded stay in a full stream, and recorded ones make way", async () => {
  const settings = { TOOLYARD_RESULTS_STREAM_BYTES: "200000" };
  await using fleet = await startFleet({ executors: 1, gateways: 1, settings });
  await using servers = await connectToServers(fleet);
  const http = api(FLEET_KEY, fleet.urls[0]);
  const run = async () =>
    (await http.post("/v1/executions?wait=40", shell("head -c 30000 /dev/zero | tr '\\0' x"))).body;
  const sample = await servers.results.find("default", (await run()).id);
  const recorded = () => servers.database.collection("executions").countDocuments({ status: "succeeded" });
  await until(recorded);

  await fleet.registries[0].stop("SIGKILL");
  let offered = 1;
  const offer = () => servers.results.offer("default", { ...sample, id: newJobId() }).catch(() => false);
  while (offered < 20 && (await offer())) offered++;
  const blocked = run();
  await fleet.registries[0].start();
  expect(await blocked).toMatchObject({ status: "succeeded" });
  await until(async () => (await recorded()) === offered + 1);

  for (let more = 0; more < 10; more++) expect(await run()).toMatchObject({ status: "succeeded" });
  expect((await servers.bus.manager.streams.info(RESULTS_STREAM)).state.messages).toBeLessThan(7);
});
