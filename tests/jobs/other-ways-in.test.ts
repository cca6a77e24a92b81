import { execFile } from "node:child_process";
import { join } from "node:path";
import { parseEnv, promisify } from "node:util";
import { credentials, loadPackageDefinition, Metadata, makeGenericClientConstructor, status } from "@grpc/grpc-js";
import { connect } from "@nats-io/transport-node";
import { loadPublicProtos } from "@toolyard/rpc";
import { service as healthService } from "grpc-health-check";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ROOT } from "../../scripts/set-up/launch.js";
import {
  api,
  connectToServers,
  download,
  newAuthor,
  plainPython,
  sharedStack,
  TOOLYARD,
  typedSource,
  until,
} from "../support/index.ts";

let author: Awaited<ReturnType<typeof newAuthor>>;
const shell = (code: string, fields = {}) => ({ blocks: [{ language: "sh", code }], ...fields });
const output = async (command: string[], env: object) =>
  (await promisify(execFile)(command[0], command.slice(1), { env: { ...process.env, ...env } })).stdout;

beforeAll(async () => {
  author = await newAuthor();
});

describe("gRPC", () => {
  const client = new (loadPackageDefinition(loadPublicProtos()).toolyard.jobs.v1.JobService)(
    sharedStack().urls.grpc,
    credentials.createInsecure(),
  );
  afterAll(() => client.close());
  const as = (key: string) => Metadata.fromHttp2Headers({ authorization: `Bearer ${key}` });
  const call = (method: string, request: object, key = author.key) =>
    promisify(client[method].bind(client))(request, as(key));

  test("runs a job with streamed events, also past the default message size", async () => {
    const events = await Array.fromAsync(
      client.Run(shell("touch f; sleep 0.1; head -c 4194000 /dev/zero | tr '\\0' x"), as(author.key)),
    );
    expect([...new Set(events.map(({ type }) => type))]).toEqual(["queued", "started", "output", "completed"]);
    expect(events.reduce((length, { text }) => length + text.length, 0)).toBe(4_194_000);
    expect(events.at(-1).execution).toMatchObject({ status: "succeeded", exit_code: 0, files: [{ name: "f" }] });
  });

  test("submits, gets and cancels, and shares idempotency keys with HTTP", async () => {
    const { id } = await call("Submit", shell("sleep 600", { idempotency_key: "one" }));
    expect(
      (await author.post("/v1/executions", shell("sleep 600"), { headers: { "idempotency-key": "one" } })).body.id,
    ).toBe(id);
    expect((await call("Get", { id })).status).toBeOneOf(["queued", "running"]);
    expect((await call("Cancel", { id })).status).toBe("cancelled");
  });

  test("calls a tool, and cancels a run whose caller leaves", async () => {
    const { name } = await author.published(typedSource());
    const { id } = await call("Submit", { call: { tool: name, arguments_json: "{}" } });
    expect((await call("Get", { id, wait_seconds: 30 })).result_json).toBe('{"value":1}');
    const run = client.Run(shell("sleep 600"), as(author.key)).on("error", () => {});
    const queued = await new Promise((resolve) => run.once("data", resolve));
    run.cancel();
    expect((await call("Get", { id: queued.id, wait_seconds: 30 })).status).toBe("cancelled");
  });

  test("refuses with the right codes, and has health", async () => {
    await expect(call("Submit", shell(""), "wrong")).rejects.toMatchObject({ code: status.UNAUTHENTICATED });
    await expect(call("Submit", {})).rejects.toMatchObject({ code: status.INVALID_ARGUMENT });
    await expect(Array.fromAsync(client.Run({}, as(author.key)))).rejects.toMatchObject({
      code: status.INVALID_ARGUMENT,
    });
    await expect(call("Get", { id: "none" })).rejects.toMatchObject({ code: status.NOT_FOUND });
    const health = new (makeGenericClientConstructor(healthService, "Health"))(
      sharedStack().urls.grpc,
      credentials.createInsecure(),
    );
    await until(async () => (await promisify(health.Check.bind(health))({})).status === "SERVING");
    health.close();
  });
});

describe("NATS", () => {
  let given: Record<string, string>;
  let nats: Awaited<ReturnType<typeof connect>>;
  const events = [];
  const completed = (id: string) =>
    until(() => events.find((event) => event.subject.endsWith(".completed") && event.id.startsWith(id)));
  const publish = async (job: unknown, subject = given.JOBS_SUBJECT) =>
    (await nats.request(subject, typeof job === "string" ? job : JSON.stringify(job), { timeout: 10_000 })).json();

  beforeAll(async () => {
    given = parseEnv(
      await output([...TOOLYARD, "nats-user", author.workspace, author.id], { TOOLYARD_HOME: sharedStack().home }),
    );
    nats = await until(() =>
      connect({ servers: given.NATS_URL, user: given.NATS_USER, pass: given.NATS_PASSWORD }).catch(() => {}),
    );
    nats.subscribe("toolyard.events.>", {
      callback: (_, message) => void events.push({ subject: message.subject, ...message.json() }),
    });
    await nats.flush();
  });
  afterAll(() => nats.close());

  test("takes a job once, however often it is published, and its event has the exit code and the files", async () => {
    const job = shell("sleep 0.2; printf made > f; exit 4", { id: "twice" });
    expect(await Promise.all([publish(job), publish(job)])).toMatchObject([
      { stream: "TOOLYARD_JOBS" },
      { stream: "TOOLYARD_JOBS" },
    ]);
    const result = await completed("twice");
    expect([result.exit_code, String(await download(result.files[0].id, author))]).toEqual([4, "made"]);
    await publish(job);
    await publish(shell("", { id: "after" }));
    await completed("after");
    expect(events.filter(({ id }) => id === "twice").map(({ subject }) => subject.split(".").at(-1))).toEqual([
      "started",
      "completed",
    ]);
    expect((await author.get("/v1/executions/twice")).body).toMatchObject({ key_id: author.id, exit_code: 4 });
  });

  test("streams all of a job's output", async () => {
    await publish(shell("echo a; sleep 0.1; echo b", { id: "streamed", stream_output: true }));
    await completed("streamed");
    expect(events.flatMap(({ id, text }) => (id === "streamed" && text) || []).join("")).toBe("a\nb\n");
  });

  test("ends a malformed job with an event and a dead letter, and blocks nothing", async () => {
    await Promise.all([
      publish("{not json"),
      publish({ id: "odd", blocks: "none" }),
      publish(shell("", { id: "fine" })),
    ]);
    expect([await completed("malformed-"), await completed("odd"), await completed("fine")]).toMatchObject([
      { status: "failed", error: { message: expect.stringContaining("not JSON") } },
      { status: "failed", error: { message: expect.stringContaining("blocks") } },
      { status: "succeeded" },
    ]);
    const letters = async () =>
      (await api(sharedStack().adminKey).get("/v1/dead-letters")).body.data.filter(
        (it) => it.workspace === author.workspace,
      );
    await until(async () => (await letters()).length === 2);
    expect((await letters()).map(({ job_json }) => job_json)).toContain("{not json");
  });

  test("tells of only the first bad item of a long list", async () => {
    await publish(`{"id":"long","blocks":[${"{},".repeat(200_000)}{}]}`);
    expect((await completed("long")).error.message.match(/blocks\[\d+\]/g)).toEqual(["blocks[0]"]);
  });

  test("does not parse a job that is nested too deep", async () => {
    await publish(`{"id":"deep","blocks":${"[".repeat(4e5)}${"]".repeat(4e5)}}`);
    expect((await completed("deep")).error.message).toContain("nested too deep");
  });

  test("refuses a job whose limits are above the pool's", async () => {
    await publish(shell("", { id: "greedy", limits: { memory_bytes: 2 ** 32 } }));
    expect((await completed("greedy")).error.message).toContain("limit of 2 GiB");
  });

  test("keeps a publisher inside its workspace and away from JetStream", async () => {
    const other = await newAuthor();
    await other.post("/v1/executions?wait=30", shell(""));
    const elsewhere = [
      given.JOBS_SUBJECT.replace(author.workspace, other.workspace),
      given.JOBS_SUBJECT.replace(author.id, `~${author.id}`),
    ];
    for (const subject of elsewhere)
      await expect(publish(shell("", { id: "x" }), subject)).rejects.toThrow(/no responders/);
    expect(await publish("", "$JS.API.STREAM.INFO.TOOLYARD_JOBS").catch(() => ({}))).not.toHaveProperty("state");

    // The server's answer to a job must not be steerable into Toolyard's own subjects.
    nats.publish(given.JOBS_SUBJECT, JSON.stringify(shell("", { id: "steered" })), {
      reply: `toolyard.results.${other.workspace}.forged`,
    });
    await completed("steered");
    await using servers = await connectToServers();
    expect(await servers.results.find(other.workspace, "forged")).toBeUndefined();
    expect(new Set(events.map(({ subject }) => subject.split(".")[2]))).toEqual(new Set([author.workspace]));
  });

  test("the examples run", async () => {
    const env = { ...given, TOOLYARD_URL: sharedStack().urls.agent, TOOLYARD_KEY: author.key };
    const python = await plainPython();
    for (const [program, file] of [
      ["node", "over-http.ts"],
      ["node", "over-nats.ts"],
      [python.program, "harness.py"],
    ]) {
      expect(await output([program, join(ROOT, "examples/jobs", file)], env), file).toContain("42");
    }
  });

  test("stops taking a key's jobs once it is revoked", async () => {
    await api(sharedStack().adminKey).delete(`/v1/keys/${author.id}`);
    await publish(shell("", { id: "revoked" }));
    expect(await completed("revoked")).toMatchObject({ exit_code: null, error: { code: "invalid_api_key" } });
  });
});
