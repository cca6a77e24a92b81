/**
 * Cuts the power of a file system right after each kind of acknowledgement, and checks that what was acknowledged
 * is there after a restart. It needs root: `npm run test:power-cut [-- another-checkout]`.
 */
import { deepEqual, equal, ok } from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomBytes, randomUUID } from "node:crypto";
import { globSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { credentials, loadPackageDefinition, Metadata } from "@grpc/grpc-js";
import { connect } from "@nats-io/transport-node";
import { subjects } from "@toolyard/jobs";
import { loadPublicProtos } from "@toolyard/rpc";
import { api, download, newKey, type Stack, startStack, upload } from "../support/index.ts";
import { loopDisk, UP } from "./loop-disk.ts";

/** Does something that is acknowledged, and gives the check for after the restart. */
type Act = (stack: Stack) => Promise<(restarted: Stack) => Promise<void>>;

const http = (stack: Stack) => api(stack.adminKey, stack.urls.agent);
const shell = (code: string, fields = {}) => ({ blocks: [{ language: "sh", code }], ...fields });
/** It is still running at the cut, and has little left to wait for afterwards. */
const slow = (fields = {}, padding = "") =>
  shell(
    `while [ $(date +%s) -lt ${Math.ceil(Date.now() / 1000) + 3} ]; do sleep 0.1; done; echo done #${padding}`,
    fields,
  );

async function expectEnd(stack: Stack, id: string, expected: object = { status: "succeeded", output: "done\n" }) {
  const { status, body } = await http(stack).get(`/v1/executions/${id}?wait=40`);
  equal(status, 200, body.detail);
  deepEqual(Object.fromEntries(Object.keys(expected).map((field) => [field, body[field]])), expected);
}

async function accept(stack: Stack, job: object, query = "") {
  const { status, body } = await http(stack).post(`/v1/executions${query}`, job);
  equal(status, 202, body.detail);
  return body.id;
}

const accepted =
  (makeJob: () => object, query = ""): Act =>
  async (stack) => {
    const id = await accept(stack, makeJob(), query);
    return (restarted) => expectEnd(restarted, id);
  };

const uploaded =
  (bytes: number): Act =>
  async (stack) => {
    const content = randomBytes(bytes);
    const id = await upload("a.bin", content, { stack });
    return async (restarted) => ok(content.equals(await download(id, { stack: restarted })));
  };

const ended =
  (padding: string): Act =>
  async (stack) => {
    const id = await accept(stack, shell(`sleep 0.3; head -c 9 /dev/urandom | base64 | tee f #${padding}`));
    const { output, files } = (await http(stack).get(`/v1/executions/${id}?wait=30`)).body;
    return async (restarted) => {
      await expectEnd(restarted, id, { output, files });
      equal(String(await download(files[0].id, { stack: restarted })), output);
    };
  };

const LARGE = "x".repeat(300_000);

const acts: Record<string, Act> = {
  "a 202, soon after the first start": accepted(slow),
  "a wait that became a 202": accepted(slow, "?wait=0.2"),
  "a 202 for a job with its own id": accepted(() => slow({ id: randomUUID() }), "?wait=0.2"),
  "a 202 for a job too large for a message": accepted(() => slow({}, LARGE)),
  async "gRPC's Submit"(stack) {
    const { JobService } = loadPackageDefinition(loadPublicProtos()).toolyard.jobs.v1;
    const client = new JobService(stack.urls.grpc, credentials.createInsecure());
    const metadata = Metadata.fromHttp2Headers({ authorization: `Bearer ${stack.adminKey}` });
    const { id } = await promisify(client.Submit.bind(client))(slow(), metadata).finally(() => client.close());
    return (restarted) => expectEnd(restarted, id);
  },
  async "a publisher's receipt"(stack) {
    const { id: keyId, workspace } = await newKey({ stack, workspace: "default" });
    const { TOOLYARD_NATS_URL: servers, TOOLYARD_NATS_USER: user, TOOLYARD_NATS_PASSWORD: pass } = stack.settings;
    await using nats = await connect({ servers, user, pass });
    const job = slow({ v: 1, id: randomUUID() });
    const receipt = await nats.request(subjects.job({ pool: "default", workspace, keyId }), JSON.stringify(job), {
      timeout: 20_000,
    });
    ok(receipt.json().seq > 0);
    return (restarted) => expectEnd(restarted, job.id);
  },
  "a result that was read": ended(""),
  "a large result that was read": ended(LARGE),
  async "a large job that has just ended"(stack) {
    const id = await accept(stack, shell(`sleep 0.3; echo done #${LARGE}`));
    const { TOOLYARD_NATS_URL: servers, TOOLYARD_NATS_USER: user, TOOLYARD_NATS_PASSWORD: pass } = stack.settings;
    await using nats = await connect({ servers, user, pass });
    await Array.fromAsync(nats.subscribe(subjects.event("default", id, "completed"), { max: 1, timeout: 30_000 }));
    return (restarted) => expectEnd(restarted, id);
  },
  async "a cancellation"(stack) {
    const id = await accept(stack, slow());
    equal((await http(stack).post(`/v1/executions/${id}/cancel`)).body.status, "cancelled");
    return (restarted) => expectEnd(restarted, id, { status: "cancelled" });
  },
  "a small upload": uploaded(1000),
  "a large upload": uploaded(20_000_000),
};

/** The kernel writes each file back in its own time, so these take turns at being the part of NATS that survives. */
const SURVIVORS = ["none", "*/obs/**", "*_CLAIMS/**", "*_JOBS/msgs/**", "*_RESULTS/**"];

await using disk = await loopDisk("2G");
const settings = { TOOLYARD_HOME: join(disk.path, "data"), TOOLYARD_PRELOAD: "none" };
// On one file system, MongoDB's flushes would also commit what MinIO has left in the journal.
await using objectDisk = await loopDisk("2G");
for (const folder of [settings.TOOLYARD_HOME, join(objectDisk.path, "minio")]) mkdirSync(folder);
symlinkSync(join(objectDisk.path, "minio"), join(settings.TOOLYARD_HOME, "minio"));
let stack = await startStack(settings, UP);
let failed = 0;
try {
  for (const [round, [name, act]] of Object.entries(acts).entries()) {
    const { adminKey } = stack;
    const check = await act(stack);
    const survivors = globSync(`${stack.home}/nats/jetstream/*/streams/${SURVIVORS[round % SURVIVORS.length]}`);
    if (survivors.length > 0) execFileSync("sync", survivors);
    for (const it of [objectDisk, disk]) it.cutPower();
    await stack.stop("SIGKILL");
    for (const it of [objectDisk, disk]) await it.restorePower();

    stack = await startStack(settings, UP);
    try {
      equal(stack.adminKey, adminKey, "The admin key is another.");
      await check(stack);
      await expectEnd(stack, await accept(stack, shell("echo done")));
      console.log(`kept: ${name}`);
    } catch (error) {
      failed++;
      console.log(`LOST: ${name}\n${error.message.slice(0, 500)}`);
    }
  }
} finally {
  await stack.stop();
}
console.log(`${Object.keys(acts).length - failed} passed, ${failed} failed`);
process.exitCode = failed > 0 ? 1 : 0;
