import { once } from "node:events";
import { text } from "node:stream/consumers";
import { status } from "@grpc/grpc-js";
import { beforeAll, describe, expect, test } from "vitest";
import { api, fenced, newAuthor, newKey, runCode, sharedStack, typedSource, until } from "../support/index.ts";
import { rawGrpcCall, rawRequest, repeated } from "../support/pressure.ts";

const { urls } = sharedStack();
const SUBMIT = "/toolyard.jobs.v1.JobService/Submit";
const shell = (code, fields = {}) => ({ blocks: [{ language: "sh", code }], ...fields });
let author: Awaited<ReturnType<typeof newAuthor>>;

beforeAll(async () => {
  author = await newAuthor();
});

describe("lists and nesting", () => {
  test.each([
    ["/v1/executions", "blocks"],
    ["/v1/chat/completions", "tools"],
    ["/v1/agents", "tool_refs"],
    ["/mcp", "params"],
  ])("%s refuses a million items in %s, and deep nesting", async (path, field) => {
    const long = await author.post(path, `{"${field}":[${repeated("{}", 1e6)}]}`);
    expect([long.status, long.body.detail]).toEqual([400, "The body may hold at most 250,000 JSON keys and values."]);
    const deep = await author.post(path, `{"${field}":${"[".repeat(1e5)}${"]".repeat(1e5)}}`);
    expect([deep.status, deep.body.detail]).toEqual([400, expect.stringContaining("nested too deep")]);
  });

  test("a long list of bad items is told of its first, and a long key is not echoed", async () => {
    const { body } = await author.post("/v1/executions", `{"blocks":[${repeated("{}", 200_000)}]}`);
    expect(body.error.fields).toEqual([{ path: "blocks[0].language", message: "is required" }]);
    expect((await author.post("/v1/executions", { ["k".repeat(1e6)]: 1 })).body.detail.length).toBeLessThan(1000);
  });

  test("a tool still gets the most values that fit its arguments", async () => {
    const source = typedSource({ input: "items: list", body: "return Output(value=len(input.items))" });
    const { name } = await author.published(source, {}, { items: [] });
    const sent = `{"arguments":{"items":[${repeated("0", 2_097_000)}]}}`;
    expect((await author.post(`/v1/agents/tools/${name}/invoke`, sent)).body.output).toEqual({ value: 2_097_000 });
  });

  test("a form's list is read quickly, whatever it holds", async () => {
    const { status } = await author.upload("a.py", "def a(): pass", { dependencies: `a${" ".repeat(200_000)}b` });
    expect(status).toBe(422);
  });

  test("variables cannot blow a text up", async () => {
    await author.addSecret("LONG", "a".repeat(16_000), "variable");
    const argument_defaults = { text: "{{$LONG}}".repeat(7000) };
    const tool = await author.create(typedSource({ input: "text: str" }), { argument_defaults });
    const { body } = await author.post(`/v1/agents/tools/${tool.id}/introspect`);
    const answer = body.detail ? body : (await author.post(`/v1/agents/tools/${tool.id}/run`, {})).body;
    expect(JSON.stringify(answer)).toContain("variables filled in");
  });

  test("gRPC counts a message's items before it decodes them, and reads little from a stranger", async () => {
    const emptyBlocks = Buffer.alloc(2e6, Buffer.from([0x22, 0]));
    expect((await rawGrpcCall(urls.grpc, author.key, SUBMIT, emptyBlocks)).details).toContain("fields and items");
    expect((await rawGrpcCall(urls.grpc, "wrong", SUBMIT, emptyBlocks)).code).toBe(status.UNAUTHENTICATED);
    expect((await rawGrpcCall(urls.grpc, author.key, SUBMIT, Buffer.from([0x22, 9]))).code).toBe(
      status.INVALID_ARGUMENT,
    );
    const health = await rawGrpcCall(urls.grpc, "", "/grpc.health.v1.Health/Check", emptyBlocks);
    expect(health.code).toBe(status.RESOURCE_EXHAUSTED);
  });
});

describe("memory", () => {
  const large = (code) => fenced(`# ${"x".repeat(1e6)}\n${code}`, "sh");

  test("a key's unfinished bodies hold up only its own large requests", async () => {
    const { key } = await newKey();
    using stuck = new DisposableStack();
    const headers = ["content-type: application/json", `content-length: ${16 * 2 ** 20}`, "expect: 100-continue"];
    // The key is then cached, so each request is counted as soon as it has been told to continue.
    await runCode(fenced("true", "sh"), { key });
    for (let count = 0; count < 12; count++)
      await once(stuck.use(await rawRequest(urls.agent, key, "POST /v1/executions", headers)).resume(), "data");
    let isAnswered = false;
    const own = runCode(large("echo own"), { key }).finally(() => {
      isAnswered = true;
    });
    expect((await runCode(large("echo other"), { key: author.key })).output).toBe("other\n");
    expect((await runCode(fenced("echo small", "sh"), { key })).output).toBe("small\n");
    expect(isAnswered).toBe(false);
    stuck.dispose();
    expect((await own).output).toBe("own\n");
  });

  test("an executor holds only some of a key's large jobs at once, and small ones pass the rest", async () => {
    const { key } = await newKey();
    const http = api(key);
    const job = JSON.stringify(shell("sleep 600", { label: "large", stdin: "a".repeat(12e6) }));
    for (let count = 0; count < 3; count++) await http.post("/v1/executions", job);
    const withStatus = async (status) => (await http.get(`/v1/executions?label=large&status=${status}`)).body.data;
    await until(async () => (await withStatus("running")).length > 0);
    expect((await runCode(fenced("echo small", "sh"), { key })).output).toBe("small\n");
    const [waiting] = await withStatus("queued");
    const others = (await http.get("/v1/executions?label=large")).body.data.filter(({ id }) => id !== waiting.id);
    await Promise.all(others.map(({ id }) => http.post(`/v1/executions/${id}/cancel`)));
    await until(async () => (await withStatus("running")).some(({ id }) => id === waiting.id));
    await http.post(`/v1/executions/${waiting.id}/cancel`);
  });

  test("readers who do not read are given a few copies of a result, and all of it once they do", async () => {
    const { key, workspace } = await newKey();
    // JSON takes six bytes for each of these characters.
    const job = shell("head -c 2000000 /dev/zero | tr '\\0' '\\1'");
    const { id } = (await api(key).post("/v1/executions?wait=60", job)).body;
    using stuck = new DisposableStack();
    const read = () => rawRequest(urls.agent, key, `GET /v1/executions/${id}/events`, ["connection: close"]);
    const readers = (await Promise.all(Array.from({ length: 6 }, read))).map((socket) => stuck.use(socket));
    const served = () => readers.filter((socket) => socket.read(0) || socket.bytesRead > 0).length;
    await until(() => served() >= 1);
    const neighbour = await newKey({ workspace, scopes: ["execute", "admin"] });
    expect((await api(neighbour.key).get(`/v1/executions/${id}`)).body.output).toHaveLength(2e6);
    expect(served()).toBeLessThanOrEqual(2);
    for (const stream of await Promise.all(readers.map((socket) => text(socket))))
      expect(stream.split("\\u0001").length - 1).toBe(2e6);
  });

  test("followers of a running job each get all of its output, whenever they join", async () => {
    const { key } = await newKey();
    const http = api(key);
    const { id } = (await http.post("/v1/executions", shell("seq 300000; sleep 600"))).body;
    const expected = `${Array.from({ length: 300_000 }, (_, index) => index + 1).join("\n")}\n`;
    const follow = async () => {
      const response = await fetch(`${urls.agent}/v1/executions/${id}/events`, {
        headers: { authorization: `Bearer ${key}` },
      });
      const chunks = response.body.pipeThrough(new TextDecoderStream()).values({ preventCancel: true });
      let stream = "";
      const output = () => [...stream.matchAll(/^data: (.*)\n\n/gm)].map(([, data]) => JSON.parse(data).text).join("");
      for await (const chunk of chunks) {
        stream += chunk;
        if (output().length >= expected.length) break;
      }
      return output();
    };
    expect([(await follow()) === expected, (await follow()) === expected]).toEqual([true, true]);
    await http.post(`/v1/executions/${id}/cancel`);
  });
});
