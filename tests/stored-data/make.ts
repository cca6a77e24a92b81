/**
 * Keeps a data folder of this version, for every later one to open. Run it for each release that changes what is stored:
 *
 *     node scripts/with-runtime.js node tests/stored-data/make.ts
 *     node scripts/with-runtime.js node tests/stored-data/make-queued.ts && npm run format
 *
 * Never make an old fixture anew to get its test to pass: users have such folders, so write a migration.
 */
import { ok } from "node:assert/strict";
import { CLAIMS_STREAM, RESULTS_STREAM } from "@toolyard/jobs";
import { api, connectToServers, type Stack, TOOLS, until } from "../support/index.ts";
import { storeOneOfEach } from "../support/one-of-each.ts";
import { fakeKey, makeFixture } from "./making.ts";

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

await makeFixture("fixtures", {}, async (stack) => {
  const contents = await fill(stack);
  await age(stack);
  return contents;
});
