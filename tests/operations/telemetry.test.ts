import { randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { createServer as createTcpServer } from "node:net";
import { text } from "node:stream/consumers";
import { credentials, loadPackageDefinition, Metadata } from "@grpc/grpc-js";
import { headers } from "@nats-io/transport-node";
import { subjects } from "@toolyard/jobs";
import { loadPublicProtos } from "@toolyard/rpc";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import {
  api,
  connectToServers,
  fenced,
  newAuthor,
  newKey,
  runCode,
  sharedStack,
  spawnToolyard,
  startStack,
  TOOLS,
  TOOLYARD,
  toolRequest,
  typedSource,
  until,
} from "../support/index.ts";

const exports = [];
const collector = createServer(async (request, response) => {
  exports.push(await text(request));
  response.end("{}");
});
let stack: Awaited<ReturnType<typeof startStack>>;
let outsider: Awaited<ReturnType<typeof newKey>>;

const statusUrl = (process) => process.stdout().match(/Metrics and probes: +(.+)/)?.[1];
const probe = async (path, process = stack) => (await fetch(statusUrl(process) + path)).status;
const scrape = async () => (await fetch(`${statusUrl(stack)}/metrics`)).text();
const metric = async (series) =>
  Number(
    (await scrape())
      .split("\n")
      .find((line) => line.startsWith(`toolyard_${series} `))
      ?.split(" ")[1],
  );

function newTrace(flags = "01") {
  const [id, parent] = [16, 8].map((bytes) => randomBytes(bytes).toString("hex"));
  return { id, parent, traceparent: `00-${id}-${parent}-${flags}` };
}

const allSpans = () =>
  exports.flatMap((body) => JSON.parse(body).resourceSpans.flatMap((it) => it.scopeSpans.flatMap((it) => it.spans)));
const attribute = (span, name) => Object.values(span.attributes.find(({ key }) => key === name)?.value ?? {})[0];

/** Each span's way down from the caller's span, once the named ones have arrived. */
async function pathsOf(trace, ...awaited) {
  const spans = () => allSpans().filter(({ traceId }) => traceId === trace.id);
  await until(() => awaited.every((name) => spans().some((span) => span.name === name)));
  const below = (parent) =>
    spans()
      .filter(({ parentSpanId }) => parentSpanId === parent)
      .flatMap(({ name, spanId }) => [name, ...below(spanId).map((path) => `${name} > ${path}`)]);
  return below(trace.parent);
}

async function publishJob(code, header = headers()) {
  await using servers = await connectToServers(stack);
  const job = { v: 1, id: randomUUID(), blocks: [{ language: "python", code }] };
  const subject = subjects.job({ pool: "default", workspace: outsider.workspace, keyId: outsider.id });
  await servers.bus.jetstream.publish(subject, JSON.stringify(job), { headers: header });
  return job.id;
}

beforeAll(async () => {
  await once(collector.listen(0, "127.0.0.1"), "listening");
  stack = await startStack({
    TOOLYARD_STATUS_PORT: "0",
    TOOLYARD_MAX_RUNNING_JOBS: "1",
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${collector.address().port}`,
    OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
    OTEL_BSP_SCHEDULE_DELAY: "20",
  });
  outsider = await newKey({ stack });
});

afterAll(async () => {
  await stack?.stop();
  collector.close();
});

describe("traces", () => {
  test("follow a request through NATS and gRPC to the sandbox, and hold none of its content", async () => {
    const author = await newAuthor({ stack });
    await author.addSecret("TOKEN", "private-secret");
    const body = "print('private-output')\nreturn Output(value=input.word)";
    const source = typedSource({ prelude: "# private-code", input: "word: str", body });
    const tool = await author.published(source, { declared_secrets: ["TOKEN"] }, { word: "private-sample" });
    const trace = newTrace();
    const init = { headers: { traceparent: trace.traceparent } };
    const called = await author.post(`${TOOLS}/${tool.id}/invoke`, { arguments: { word: "private-argument" } }, init);
    expect(called.body.status).toBe("succeeded");
    expect((await author.get(`${TOOLS}/private-path?private-query`)).status).toBeGreaterThanOrEqual(400);

    const request = `POST ${TOOLS}/:id/invoke`;
    const openTool = "toolyard.registry.v1.ToolRunService/OpenTool";
    expect(await pathsOf(trace, request, "process job")).toEqual(
      expect.arrayContaining([
        `${request} > process job > run in sandbox`,
        `${request} > process job > ${openTool} > ${openTool}`,
      ]),
    );
    await until(() => allSpans().some(({ name }) => name.startsWith("GET ")));
    for (const hidden of ["private-", author.key, stack.adminKey, stack.settings.TOOLYARD_SERVICE_TOKEN])
      expect(exports.join()).not.toContain(hidden);
  });

  test("continue an outside publisher's, whichever way it spells the header", async () => {
    const trace = newTrace();
    const header = headers();
    header.set("Traceparent", trace.traceparent);
    const id = await publishJob("exit(3)", header);
    expect(await pathsOf(trace, "process job")).toContain("process job > run in sandbox");
    const [run, job] = allSpans()
      .filter(({ traceId }) => traceId === trace.id)
      .slice(-2);
    expect([attribute(job, "toolyard.job.id"), attribute(job, "toolyard.job.status")]).toEqual([id, "failed"]);
    expect(attribute(run, "process.exit.code")).toBe(3);
  });

  test("continue a gRPC caller's", async ({ onTestFinished }) => {
    const { JobService } = loadPackageDefinition(loadPublicProtos()).toolyard.jobs.v1;
    const client = new JobService(stack.urls.grpc, credentials.createInsecure());
    onTestFinished(() => client.close());
    const trace = newTrace();
    const metadata = Metadata.fromHttp2Headers({
      authorization: `Bearer ${outsider.key}`,
      traceparent: trace.traceparent,
    });
    await Array.fromAsync(client.Run({ blocks: [{ language: "sh", code: "true" }] }, metadata));
    const call = "toolyard.jobs.v1.JobService/Run";
    expect(await pathsOf(trace, call, "process job")).toContain(`${call} > process job > run in sandbox`);
  });

  test("are not kept when the caller says so, and begin anew after a malformed traceparent", async () => {
    const unsampled = newTrace("00");
    for (const [id, traceparent] of Object.entries({ unsampled: unsampled.traceparent, malformed: "00-nonsense" })) {
      const init = { headers: { traceparent, "x-request-id": id } };
      const http = api(stack.adminKey, stack.urls.tool);
      expect((await http.post("/v1/chat/completions", toolRequest(fenced("pass")), init)).status).toBe(200);
    }
    const root = await until(() => allSpans().find((span) => attribute(span, "toolyard.request.id") === "malformed"));
    expect(await pathsOf({ id: root.traceId, parent: root.spanId }, "process job")).toContain("process job");
    expect(root.parentSpanId).toBeUndefined();
    expect(exports.join()).not.toContain(unsampled.id);
  });
});

describe("metrics", () => {
  test("count outcomes, times, spares, and requests by route", async () => {
    const series = [
      'jobs_total{pool="default",status="succeeded"}',
      'jobs_total{pool="default",status="failed"}',
      'job_wait_seconds_count{pool="default"}',
      'http_requests_total{method="POST",route="/v1/chat/completions",status="200"}',
      'job_run_seconds_sum{pool="default"}',
      'spares_total{result="hit"}',
      'spares_total{result="miss"}',
    ];
    const before = await Promise.all(series.map(metric));
    await runCode(fenced("import time; time.sleep(0.2)"), { stack });
    await runCode(fenced("exit(1)"), { stack });
    await until(async () => (await metric('running_jobs{pool="default"}')) === 0);
    const grown = (await Promise.all(series.map(metric))).map((value, index) => value - (before[index] || 0));
    const [runSeconds, hits, misses] = grown.splice(4);
    expect([...grown, hits + misses]).toEqual([1, 1, 2, 2, 2]);
    expect(runSeconds).toBeGreaterThanOrEqual(0.2);

    await api(undefined, stack.urls.tool).get("/private-path");
    expect(await metric('http_requests_total{method="GET",route="unknown",status="404"}')).toBe(1);
  });

  test("show what waits behind a running job, and for how long", async () => {
    const [depth, age] = ['queue_depth{pool="default"}', 'queue_oldest_age_seconds{pool="default"}'];
    const blocker = await publishJob("import time; time.sleep(60)");
    await until(async () => (await metric('running_jobs{pool="default"}')) === 1 && (await metric(age)) === 0);
    const queuedAt = Date.now();
    await publishJob("pass");
    await until(async () => (await metric(age)) > 0.3);
    await publishJob("pass");
    expect(await metric(depth)).toBe(2);
    expect(await metric(age)).toSatisfy((it) => it > 0.3 && it <= (Date.now() - queuedAt + 1) / 1000);

    await using servers = await connectToServers(stack);
    await servers.bus.announce(subjects.cancel(outsider.workspace, blocker));
    await until(async () => (await metric(depth)) === 0);
    expect([await metric(age), await metric('executors{pool="default"}')]).toEqual([0, 1]);
  });

  test.each(["deploy/grafana-dashboard.json", "deploy/alerts.yaml", "docs/monitoring.md"])(
    "that %s names are all exported",
    async (path) => {
      await runCode(fenced("pass"), { stack });
      const named = new Set((await readFile(path, "utf8")).match(/toolyard_\w+/g));
      const scraped = await scrape();
      const exported = new Set(scraped.match(path.startsWith("docs") ? /(?<=# TYPE )\w+/g : /^\w+/gm));
      expect(named.size).toBeGreaterThan(4);
      expect([...named.difference(exported)]).toEqual([]);
    },
  );
});

describe("the status port", () => {
  test("says alive but not ready while a service starts", async () => {
    await using silent = createTcpServer((socket) => socket.resume()).listen(0, "127.0.0.1");
    await once(silent, "listening");
    await using starting = await spawnToolyard([...TOOLYARD, "serve", "prompt-generation"], {
      ...sharedStack().settings,
      TOOLYARD_NATS_URL: `127.0.0.1:${silent.address().port}`,
      TOOLYARD_STATUS_PORT: "0",
    });
    await until(() => statusUrl(starting));
    expect([await probe("/livez", starting), await probe("/readyz", starting)]).toEqual([200, 503]);
  });

  test.each([
    ["a word", () => "soon", 'TOOLYARD_STATUS_PORT: must be a port number, or "off"'],
    [
      "a port that is taken",
      () => new URL(statusUrl(stack)).port,
      "(EADDRINUSE). Check TOOLYARD_HOST and TOOLYARD_STATUS",
    ],
  ])("refuses %s", async (_, port, message) => {
    await using refused = await spawnToolyard([...TOOLYARD, "serve", "gateway"], { TOOLYARD_STATUS_PORT: port() });
    expect(await refused.exited).toBe(1);
    expect(refused.logs()).toContain(message);
  });

  // Last, since it stops the stack.
  test("fails readiness while jobs still drain", async () => {
    expect(await probe("/readyz")).toBe(200);
    await until(async () => (await metric('running_jobs{pool="default"}')) === 0);
    const running = runCode(fenced("import time; time.sleep(1.5); print('finished')"), { stack });
    await until(async () => (await metric('running_jobs{pool="default"}')) === 1);
    const stopped = stack.stop();
    await until(() => stack.stdout().includes("Stopping"));
    expect([await probe("/readyz"), await probe("/livez")]).toEqual([503, 200]);
    expect(await metric('running_jobs{pool="default"}')).toBe(1);
    expect((await running).output).toContain("finished");
    expect(await stopped).toBe(0);
  });
});
