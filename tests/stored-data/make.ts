/**
 * Keeps a data folder of this version, for every later one to open. Run it for each release that changes what is stored:
 *
 *     node scripts/with-runtime.js node tests/stored-data/make.ts && npm run format
 *
 * Never make an old fixture anew to get its test to pass: users have such folders, so write a migration.
 */
import { ok } from "node:assert/strict";
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { BUS_USERS, CLAIMS_STREAM, RESULTS_STREAM } from "@toolyard/jobs";
import { hashKey, serviceTokenSettings } from "@toolyard/rpc";
import project from "../../package.json" with { type: "json" };
import { ROOT } from "../../scripts/set-up/launch.js";
import {
  api,
  connectToServers,
  newKey,
  type Stack,
  startStack,
  TOOLS,
  temporaryFolder,
  until,
} from "../support/index.ts";
import { storeOneOfEach } from "../support/one-of-each.ts";
import { SETTINGS, toolyard } from "./fixture.ts";

const BUS_PASSWORDS = BUS_USERS.map((user) => `NATS_${user.toUpperCase().replaceAll("-", "_")}`);
const PASSWORDS = ["MONGO", "MINIO", "NATS", ...BUS_PASSWORDS, ...Object.keys(serviceTokenSettings)];

/** A generated key in the repository would look like a leaked one. */
async function fakeKey(stack: Stack, key: string) {
  const { id } = await newKey({ stack, workspace: "kept", scopes: ["admin", "configure", "execute", "chat"] });
  await using servers = await connectToServers(stack);
  await servers.database.collection("keys").updateOne({ _id: id }, { $set: { hash: hashKey(key) } });
  return { id, key };
}

async function fill(stack: Stack) {
  const { key } = await fakeKey(stack, "fake-key-in-use");
  const revoked = await fakeKey(stack, "fake-key-revoked");
  const http = api(key, stack.urls.agent);
  await http.delete(`/v1/keys/${revoked.id}`);
  const ids = await storeOneOfEach(stack, key);
  // The history trails the results, which the bus keeps for only a day. The container's job was the last.
  await until(async () => (await http.get("/v1/files")).body.data.some((it) => it.filename === "out/result.txt"));

  const paths = [
    "/v1/files",
    "/v1/agents/secrets",
    `${TOOLS}/${ids.typedTool}`,
    `${TOOLS}/${ids.typedTool}/versions`,
    `${TOOLS}/${ids.generalTool}`,
    `/v1/agents/${ids.agent}`,
    `/v1/agents/${ids.agent}/calls/${ids.call}`,
    "/v1/executions",
    `/v1/executions/${ids.execution}`,
    `/v1/containers/${ids.container}/files`,
    "/v1/audit",
  ];
  const answers = {};
  for (const path of paths) {
    const { status, body } = await http.get(path);
    ok(status === 200, `${path} gave ${status}`);
    answers[path] = body;
  }
  return { key, revokedKey: revoked.key, ids, answers };
}

/** Does now what the next day would, so that the test sees today what it will see in years. */
async function age(stack: Stack) {
  await using servers = await connectToServers(stack);
  for (const stream of [RESULTS_STREAM, CLAIMS_STREAM]) await servers.bus.manager.streams.purge(stream);
  await servers.database.collection("containers").updateMany({}, { $set: { expires_at: Date.now() } });
}

await using scratch = await temporaryFolder();
const [home, backup] = ["home", "backup.tar.gz"].map((name) => join(scratch.path, name));
await mkdir(home);
await writeFile(
  join(home, "passwords.env"),
  PASSWORDS.map((name) => `${name}='fake-password-of-the-fixtures-${name}'\n`).join(""),
);
await using stack = await startStack({ ...SETTINGS, TOOLYARD_HOME: home });
const contents = await fill(stack);
await age(stack);
await stack.stop();
// Each start writes it anew, with this machine's paths.
await rm(join(home, "nats.conf"));
await toolyard("backup", backup, home);

const tar = gunzipSync(await readFile(backup));
for (const local of [ROOT, `${homedir()}/`, process.env.TOOLYARD_CACHE, process.env.TOOLYARD_RUNTIME].filter(Boolean))
  ok(!tar.includes(local), `The backup mentions ${local}.`);

const fixture = join(import.meta.dirname, "fixtures", project.version);
await mkdir(fixture, { recursive: true });
// Most of it is MongoDB's empty journal, which the backup's quick compression leaves several times as large.
await writeFile(join(fixture, "backup.tar.gz"), gzipSync(tar, { level: 9 }), { flag: "wx" });
await writeFile(join(fixture, "contents.json"), JSON.stringify(contents, null, 2));
console.log(`Made ${fixture}.`);
