import { join } from "node:path";
import { promisify } from "node:util";
import { credentials, loadPackageDefinition, Metadata, status } from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";
import { describeApi } from "@toolyard/gateway";
import { loadPublicProtos } from "@toolyard/rpc";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { newAuthor, sharedStack } from "../support/index.ts";

const PACKAGE = "toolyard.jobs.v1";
const protos = loadPublicProtos();
const released = loadSync(join(import.meta.dirname, "fixtures/0.1.0/jobs.proto"), { keepCase: true, longs: Number });

/** The dotted names of a message's fields, at every depth. A map and a table's row count as single values. */
function fieldsOf({ field }, prefix = ""): string[] {
  return field.flatMap(({ name, typeName }) => {
    const inner = typeName !== "Row" && protos[`${PACKAGE}.${typeName}`]?.type;
    return [prefix + name, ...(inner ? fieldsOf(inner, `${prefix}${name}.`) : [])];
  });
}

/** The same for a JSON schema. */
function propertiesOf({ properties = {}, items, anyOf = [], oneOf = [] }, prefix = ""): string[] {
  return [
    ...Object.entries(properties).flatMap(([name, it]) => [prefix + name, ...propertiesOf(it, `${prefix}${name}.`)]),
    ...[items ?? [], anyOf, oneOf].flat().flatMap((it) => propertiesOf(it, prefix)),
  ];
}

describe("the proto and HTTP", async () => {
  const { paths } = await describeApi();
  const operations = Object.entries(paths).flatMap(([path, it]) =>
    path.startsWith("/v1/executions") ? Object.values(it) : [],
  );
  const METHODS = {
    createExecution: "Submit",
    getExecution: "Get",
    cancelExecution: "Cancel",
    cancelExecutions: "CancelByLabel",
    listExecutions: "List",
    followExecution: "Follow",
  };
  const RENAMED = { wait: "wait_seconds", "call.arguments": "call.arguments_json" };
  /** HTTP has a header for the first. It always gives the full answer, and needs no older form of the results. */
  const ONLY_GRPC = /^(idempotency_key|full|(data\.)?results_json)$/;
  /** These belong to OpenAI's envelope for lists. */
  const ONLY_HTTP = /^(object|first_id|last_id)$/;
  const ofHttp = (names) => new Set(names.filter((it) => !ONLY_HTTP.test(it)).map((it) => RENAMED[it] ?? it));
  const ofGrpc = ({ type }) => new Set(fieldsOf(type).filter((it) => !ONLY_GRPC.test(it)));
  const jsonOf = (body) => propertiesOf(body?.content["application/json"]?.schema ?? {});

  test("have the same operations", () => {
    const expected = [...operations.map(({ operationId }) => METHODS[operationId]), "Run"];
    expect(Object.keys(protos[`${PACKAGE}.JobService`]).sort()).toEqual(expected.sort());
  });

  test.for(operations)("have the same fields in $operationId", ({ operationId, parameters = [], ...operation }) => {
    const method = protos[`${PACKAGE}.JobService`][METHODS[operationId]];
    const asked = [...parameters.map(({ name }) => name), ...jsonOf(operation.requestBody)];
    // These share Get's request.
    if (["cancelExecution", "followExecution"].includes(operationId)) asked.push("wait");
    expect(ofGrpc(method.requestType)).toEqual(ofHttp(asked));
    if (!method.responseStream) expect(ofGrpc(method.responseType)).toEqual(ofHttp(jsonOf(operation.responses[200])));
  });
});

test("every field of the released proto keeps its name, number and type", () => {
  const wire = ({ field }) =>
    field.map(({ name, number, label, type, typeName }) => [name, number, label, type, typeName]);
  const messages = Object.entries(released).filter(([, { type }]) => type);
  expect(messages.length).toBeGreaterThan(10);
  for (const [name, { type }] of messages) expect(wire(protos[name].type)).toEqual(expect.arrayContaining(wire(type)));
});

describe("a gRPC client", () => {
  const [client, oldClient] = [protos, released].map(
    (it) =>
      new (loadPackageDefinition(it).toolyard.jobs.v1.JobService)(
        sharedStack().urls.grpc,
        credentials.createInsecure(),
      ),
  );
  let author: Awaited<ReturnType<typeof newAuthor>>;
  beforeAll(async () => {
    author = await newAuthor();
  });
  afterAll(() => {
    for (const it of [client, oldClient]) it.close();
  });
  const key = () => Metadata.fromHttp2Headers({ authorization: `Bearer ${author.key}` });
  const call = (method, request, by = client) => promisify(by[method].bind(by))(request, key());
  const python = (code, fields = {}) => ({ blocks: [{ language: "python", code }], ...fields });
  const SHOWS = "import pandas\ndisplay(pandas.DataFrame({'a': ['', None], 'b': [0, 1.5], 'c': [False, True]}))";

  test("lists, follows and cancels by label", async () => {
    const ids = [];
    for (const _ of [1, 2])
      ids.push((await call("Submit", python("print('up'); __import__('time').sleep(600)", { label: "a" }))).id);
    const page = await call("List", { label: "a", limit: 1 });
    expect(page).toMatchObject({ data: [{ id: ids[1], key_id: author.id }], has_more: true });
    expect(await call("List", { label: "a", after: ids[1] })).toMatchObject({
      data: [{ id: ids[0] }],
      has_more: false,
    });

    const events = [];
    for await (const event of client.Follow({ id: ids[0] }, key())) {
      events.push(event);
      if (event.text.endsWith("\n") && events.map(({ text }) => text).join("") === "up\n")
        expect((await call("CancelByLabel", { label: "a" })).ids.sort()).toEqual(ids.sort());
    }
    expect(events.at(-1)).toMatchObject({ type: "completed", execution: { status: "cancelled" } });
  });

  test("is refused what HTTP refuses", async () => {
    const invalid = { code: status.INVALID_ARGUMENT };
    await expect(call("CancelByLabel", {})).rejects.toMatchObject(invalid);
    await expect(call("List", { limit: 1001 })).rejects.toMatchObject(invalid);
    await expect(call("List", { status: "done" })).rejects.toMatchObject(invalid);
    await expect(Array.fromAsync(client.Follow({ id: "none" }, key()))).rejects.toMatchObject({
      code: status.NOT_FOUND,
    });
  });

  test("gets typed results, also of cases, and the tools that were used", async () => {
    const rows = [
      { cells: [{ text: "" }, { number: 0 }, { boolean: false }] },
      { cells: [{}, { number: 1.5 }, { boolean: true }] },
    ];
    await author.upload("fee.py", "def fee(): pass");
    const job = { blocks: [{ language: "python", code: SHOWS, tool: "fee" }], wait_seconds: 50, full: true };
    const { results, tools, job_json } = await call("Submit", job);
    expect(results).toMatchObject([{ type: "table", columns: ["a", "b", "c"], total_rows: 2 }]);
    expect(results[0].rows).toEqual(rows);
    expect([tools, JSON.parse(job_json).blocks]).toMatchObject([[{ name: "fee", version: 1 }], job.blocks]);
    expect((await call("Submit", { ...job, cases: [{ stdin: "" }] })).cases[0].results[0].rows).toEqual(rows);
  });

  test("of the released proto still reads results, also of a job that is larger than it can receive", async () => {
    const { id } = await call("Submit", python(SHOWS, { stdin: "x".repeat(5_000_000) }), oldClient);
    const { results_json } = await call("Get", { id, wait_seconds: 50 }, oldClient);
    expect(JSON.parse(results_json)).toMatchObject([{ type: "table", total_rows: 2 }]);
  });
});
