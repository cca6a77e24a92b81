import { Toolyard } from "@toolyard/client";
import { beforeAll, describe, expect, test } from "vitest";
import { api, connectToServers, newAuthor, newKey, sharedStack, typedSource, until } from "../support/index.ts";

let author: Awaited<ReturnType<typeof newAuthor>>;
let client: Toolyard;
const python = (code: string, fields = {}) => ({ blocks: [{ language: "python", code }], ...fields });
const RANDOM = "import os\nprint(os.urandom(8).hex())";

beforeAll(async () => {
  author = await newAuthor();
  client = new Toolyard({ url: sharedStack().urls.agent, key: author.key });
});

describe.concurrent("an execution", () => {
  test("is accepted at once, can be read at once, and ends with its output and files", async () => {
    const { status, body } = await author.post(
      "/v1/executions",
      python('open("a.txt", "w").write("a"); print(1); exit(3)'),
    );
    expect([status, body.status]).toEqual([202, "queued"]);
    const done = await client.get(body.id, 30);
    expect(done).toMatchObject({ status: "failed", exit_code: 3, output: "1\n", files: [{ name: "a.txt", bytes: 1 }] });
    expect(Buffer.from(await client.download(done.files[0].id)).toString()).toBe("a");
  });

  test("with one idempotency key runs once, however it is sent again", async () => {
    const send = (caller) =>
      caller.post("/v1/executions?wait=30", python(`import time; time.sleep(0.2)\n${RANDOM}`), {
        headers: { "idempotency-key": "k 1" },
      });
    await using servers = await connectToServers();
    const starts = [];
    servers.bus.connection.subscribe(`toolyard.events.${author.workspace}.*.started`, {
      callback: (_, message) => void starts.push(message.json().id),
    });
    await servers.bus.connection.flush();
    const answers = [...(await Promise.all([1, 2, 3, 4].map(() => send(author)))), await send(author)];
    expect(new Set(answers.map(({ body }) => body.id + body.output)).size).toBe(1);
    expect(starts.filter((id) => id === answers[0].body.id)).toHaveLength(1);
    expect((await send(await newAuthor())).body.id).not.toBe(answers[0].body.id);
  });

  test("can be a call of a published tool, by a key that can do no more", async () => {
    const { id } = await author.published(
      typedSource({ input: "n: int = 0", body: "return Output(value=input.n + 1)" }),
    );
    const caller = api((await newKey({ workspace: author.workspace, scopes: ["chat"] })).key);
    const { body } = await caller.post(
      "/v1/executions?wait=30",
      `{"timeout_seconds":10.0,"call":{"tool":"${id}","arguments":{"n":9007199254740993}}}`,
    );
    expect(body).toMatchObject({ result_json: '{"value":9007199254740994}', tools: [{ id, version: 1 }] });
    expect((await caller.get(`/v1/executions/${(await client.run(python(""))).id}`)).status).toBe(404);
  });

  test("streams earlier and live output to a caller who comes late", async () => {
    const { id } = await client.submit(
      python("import time; print('early'); time.sleep(0.5); print('live'); time.sleep(600)"),
    );
    await until(async () => (await client.get(id)).status === "running");
    const headers = { authorization: `Bearer ${author.key}` };
    const { body } = await fetch(`${sharedStack().urls.agent}/v1/executions/${id}/events`, { headers });
    let seen = "";
    for await (const text of body.pipeThrough(new TextDecoderStream())) {
      seen += text;
      if (seen.includes("live")) break;
    }
    expect(seen).toMatch(/"started".*early.*live/s);
    await client.cancel(id);
  });

  test("streams its events", async () => {
    const { id } = await client.submit(python("import time; time.sleep(0.5); print('a')"));
    const { body } = await author.get(`/v1/executions/${id}/events`);
    const events = [...body.matchAll(/^data: (.*)$/gm)].map(([, json]) => JSON.parse(json));
    expect(events.map(({ text = "" }) => text).join("")).toBe("a\n");
    expect(events.at(-1)).toMatchObject({ type: "completed", execution: { id, exit_code: 0 } });
  });

  test("can be listed and cancelled by label, keeping the output so far", async () => {
    const jobs = await Promise.all(
      [1, 2, 3].map(() => client.submit(python("import time; print('began'); time.sleep(600)", { label: "batch" }))),
    );
    const listed = async (query: string) => (await author.get(`/v1/executions?label=batch&${query}`)).body;
    await until(async () => (await listed("status=running")).data.length === 3);
    const first = await listed("limit=2");
    const ids = [...first.data, ...(await listed(`after=${first.last_id}`)).data].map(({ id }) => id);
    expect([first.has_more, ids.sort()]).toEqual([true, jobs.map(({ id }) => id).sort()]);
    expect(await client.cancel(ids[0])).toMatchObject({ status: "cancelled", exit_code: null, output: "began\n" });
    expect((await author.post("/v1/executions/cancel", { label: "batch" })).body.ids).toEqual(
      expect.arrayContaining(ids.slice(1)),
    );
    await until(async () => (await listed("status=cancelled")).data.length === 3);
  });

  test("runs each case in a fresh sandbox, with exact streams", async () => {
    const code =
      'import os, sys, time\nn = int(input())\nprint(n, os.path.exists("f"), end=""); print("e", file=sys.stderr); open("f", "w"); time.sleep(n // 9 * 60)';
    const cases = ["1", "9", "2"].map((stdin) => ({ stdin }));
    const result = await client.run(python(code, { cases, separate_streams: true, timeout_seconds: 0.9 }));
    expect(result.status).toBe("timed_out");
    expect(result.cases).toMatchObject(
      [1, 9, 2].map((n) => ({
        stdout: `${n} False`,
        stderr: "e\n",
        exit_code: n === 9 ? 124 : 0,
        files: [{ name: "f" }],
      })),
    );
    expect(new Set(result.files.map(({ id }) => id)).size).toBe(3);
  });

  test("can lower its own limits", async () => {
    const result = await client.run(
      python('print("x" * 5000); b"x" * 2**28; import time; held = b"x" * 2**28; time.sleep(30)', {
        limits: { memory_bytes: 2 ** 26, output_bytes: 2048 },
      }),
    );
    expect(result.output).toMatch(/the limit is 2 KiB.*memory limit of 64 MiB/s);
    for (let run = 0; run < 6; run++) expect((await client.run(python('b"x" * 2**27'))).exit_code).toBe(0);
  });

  test("with `store: false` gives its output to the caller and keeps neither that nor the code", async () => {
    const result = await client.run(python('print("pri" + "vate" * 100_000) # unkept', { store: false }));
    expect(result.output).toHaveLength(400_004);
    await using servers = await connectToServers();
    const recorded = await until(() =>
      servers.database.collection("executions").findOne({ id: result.id, status: "succeeded" }),
    );
    const kept = [recorded, await servers.results.find(author.workspace, result.id), await client.get(result.id)];
    expect(JSON.stringify(kept)).not.toMatch(/vatevate|unkept/);
    expect(await servers.objectKeys(`transcripts/${author.workspace}/${result.id}`)).toEqual([]);
  });

  test("with `store: false` does not keep its named blocks among its files", async () => {
    const blocks = [
      { language: "python", filename: "helper.py", code: "# unkept", execute: false },
      { language: "sh", filename: "main.sh", code: "cat helper.py; touch made.txt" },
    ];
    const container = (await author.post("/v1/containers", { name: "box" })).body.id;
    for (const fields of [{}, { container }]) {
      const result = await client.run({ blocks, store: false, ...fields });
      expect(result).toMatchObject({ output: "# unkept", files: [{ name: "made.txt" }] });
    }
  });

  test("with too many blocks is refused at once", async () => {
    const blocks = Array(257).fill({ language: "sh", code: "" });
    const { status, body } = await author.post("/v1/executions", { blocks });
    expect([status, body.detail]).toEqual([413, expect.stringContaining("TOOLYARD_MAX_BLOCKS")]);
  });

  test.for([
    [{}, 400, "either `blocks` or `call`"],
    [python("", { timeout_seconds: 0 }), 400, "timeout_seconds"],
    [python("", { id: "a.b" }), 400, "id: must be"],
    [{ call: { tool: "t" }, cases: [{ stdin: "" }] }, 400, "only with `blocks`"],
    [python("", { stdin: "unread", cases: [{ stdin: "" }] }), 400, "stdin: is given by each of the `cases`"],
    [python("", { trial: {} }), 400, "trial"],
    [python("", { files: ["file-none"] }), 404, "file-none"],
    [python("", { limits: { memory_bytes: 2 ** 32 } }), 400, "limits.memory_bytes is above this pool's limit of 2 GiB"],
    [python("", { limits: { output_bytes: 2 ** 23 } }), 400, "limits.output_bytes is above this pool's limit of 4 MiB"],
    [python("", { pool: "none" }), 503, 'pool "none". This workspace can use: default'],
  ])("%j is refused", async ([job, status, message]) => {
    expect(await author.post("/v1/executions", job)).toMatchObject({
      status,
      body: { detail: expect.stringContaining(message) },
    });
  });
});
