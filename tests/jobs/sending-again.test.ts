import { JobClient, newJob } from "@toolyard/jobs";
import { expect, test } from "vitest";
import { silent } from "../api/services.ts";
import { api, connectToServers, newAuthor, newKey, typedSource, until, upload } from "../support/index.ts";

const RUN = "/v1/executions?wait=30";
const shell = (code: string, fields = {}) => ({ blocks: [{ language: "sh", code }], ...fields });

test("a job that is sent again gives the first result, though its files are gone", async () => {
  const author = await newAuthor();
  const file = await upload("in", "read", author);
  const job = shell("cat in", { id: "reader", files: [file] });
  await author.post(RUN, job);
  await author.delete(`/v1/files/${file}`);
  expect(await author.post(RUN, job)).toMatchObject({ status: 200, body: { output: "read" } });
});

test("an empty idempotency key is no key", async () => {
  const author = await newAuthor();
  const send = async (code: string) =>
    (await author.post("/v1/executions?wait=10", shell(code), { headers: { "idempotency-key": "" } })).body.output;
  expect([await send("echo 1"), await send("echo 2")]).toEqual(["1\n", "2\n"]);
});

test("a key that sees only its own jobs does not get another key's by sending its id", async () => {
  const author = await newAuthor();
  const { name } = await author.published(typedSource());
  const caller = api((await newKey({ workspace: author.workspace, scopes: ["chat"] })).key);
  await author.post(RUN, shell("echo private", { id: "taken" }));
  const send = (id: string) => caller.post(RUN, { id, call: { tool: name } });
  expect(await send("taken")).toMatchObject({ status: 409, body: { error: { param: "id" } } });
  const first = await send("own");
  expect((await send("own")).body).toMatchObject({ status: "succeeded", finished_at: first.body.finished_at });
});

test("of two such keys that send one id at the same moment, only one gets a result", async () => {
  const author = await newAuthor();
  const { name } = await author.published(typedSource());
  const keys = await Promise.all([1, 2].map(() => newKey({ workspace: author.workspace, scopes: ["chat"] })));
  for (const id of ["a", "b", "c", "d", "e"]) {
    const answers = await Promise.all(keys.map(({ key }) => api(key).post(RUN, { id, call: { tool: name } })));
    expect(answers.map(({ status }) => status).sort()).toEqual([200, 409]);
  }
});

test("a job that can be sent again is not cancelled when its sender stops waiting", async () => {
  const { id: keyId, workspace } = await newKey();
  await using servers = await connectToServers();
  using jobs = new JobClient(servers.bus, servers.store, silent);
  await until(() => jobs.presence.list("default").length > 0);
  const origin = { workspace, keyId, pool: "default" };
  const job = newJob({
    kind: "blocks",
    ...shell("echo begun; sleep 1"),
    id: "patient",
    may_repeat: true,
    stream_output: true,
  });
  const leaving = new AbortController();
  await expect(jobs.run(origin, job, { signal: leaving.signal, onOutput: () => leaving.abort() })).rejects.toThrow();
  expect((await jobs.run(origin, job)).status).toBe("succeeded");
});
