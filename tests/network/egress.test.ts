import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { createServer } from "node:net";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import { afterAll, beforeAll, expect, test } from "vitest";
import {
  api,
  FLEET_KEY,
  fenced,
  makeCertificate,
  newAuthor,
  newKey,
  startFleet,
  TOOLS,
  temporaryFolder,
  typedSource,
  until,
} from "../support/index.ts";
import { serve, startPostgres } from "./servers.ts";

const resources = new AsyncDisposableStack();
let fleet: Awaited<ReturnType<typeof startFleet>>;
let stack: { adminKey: string; urls: { agent: string } };
let folder: string;
let [https, echo, unlisted] = [] as Awaited<ReturnType<typeof serve>>[];

const echoServer = createServer({ allowHalfOpen: true }, (socket) => socket.pipe(socket));

const newAdmin = () => newAuthor({ stack, scopes: ["admin", "configure", "chat", "execute"] });
const run = async (caller, code: string, { language = "python", tool = undefined, ...fields } = {}) =>
  (await caller.post("/v1/executions?wait=50", { blocks: [{ language, code, tool }], ...fields })).body;

beforeAll(async () => {
  folder = resources.use(await temporaryFolder()).path;
  const { cert, key } = makeCertificate(folder);
  const authorities = join(folder, "authorities.pem");
  const usual = process.env.SSL_CERT_FILE ? readFileSync(process.env.SSL_CERT_FILE) : rootCertificates.join("\n");
  writeFileSync(authorities, `${usual}\n${readFileSync(cert)}`, { mode: 0o644 });
  unlisted = resources.use(await serve(createHttpServer((_, response) => response.end("unlisted"))));
  echo = resources.use(await serve(echoServer));
  const site = createHttpsServer({ cert: readFileSync(cert), key: readFileSync(key) }, ({ url }, response) => {
    if (url === "/away") response.writeHead(302, { location: `http://127.0.0.1:${unlisted.port}/` });
    response.end("hello");
  });
  https = resources.use(await serve(site));
  const settings = {
    SSL_CERT_FILE: authorities,
    TOOLYARD_POOL_NETWORK: `localhost:${https.port}, 127.0.0.1:${echo.port}`,
  };
  fleet = resources.use(await startFleet({ executors: 1, gateways: 1, settings }));
  stack = { adminKey: FLEET_KEY, urls: { agent: fleet.urls[0] } };
});
afterAll(() => resources.disposeAsync());

test("a general tool reads PostgreSQL and HTTPS through its allowlist, and no other port", {
  timeout: 300_000,
}, async () => {
  await using postgres = await startPostgres(folder);
  const admin = await newAdmin();
  const source = `import psycopg, requests
def read(port, url):
    with psycopg.connect(host="localhost", port=port, user="reader", dbname="postgres") as database:
        return database.execute("select sum(n) from generate_series(1, 100) n").fetchone()[0], requests.get(url).text`;
  await admin.upload("read.py", source, { dependencies: "psycopg==3.2.9, psycopg-binary==3.2.9" });
  const read = (url: string, caller = admin) =>
    run(caller, `from read import read\nprint(read(${postgres.port}, "${url}"))`, { tool: "read" });
  const site = `https://localhost:${https.port}`;
  expect((await read(site)).status).toBe("failed");

  const network = { allow: [`127.0.0.1:${postgres.port}`, `localhost:${https.port}`] };
  const colleague = await newAuthor({ stack, workspace: admin.workspace });
  expect((await colleague.patch(`${TOOLS}/read`, { network })).status).toBe(403);
  expect((await admin.patch(`${TOOLS}/read`, { network })).body.network).toEqual(network);
  expect((await read(site)).output).toBe("(5050, 'hello')\n");
  expect((await read(site, colleague)).detail).toContain("allowed_callers");
  expect((await colleague.patch(`${TOOLS}/read`, { code_src: "def read(): pass" })).status).toBe(403);

  // The last is the pool's, and so not the tool's.
  for (const [url, port] of [
    [`${site}/away`, unlisted.port],
    [`http://localhost:${unlisted.port}`, unlisted.port],
    [`http://localhost:${echo.port}`, echo.port],
  ]) {
    const refused = await read(url);
    expect(refused).toMatchObject({
      status: "failed",
      output: expect.stringContaining(`network.allow lacks the rule "localhost:${port}"`),
    });
    const entry = await until(
      async () => (await admin.get(`/v1/audit?action=network.refused&target=${refused.id}`)).body.data[0],
    );
    expect(entry.details).toEqual({
      destination: `localhost:${port}`,
      missing_rule: `localhost:${port}`,
      tool: "read",
    });
  }
  expect(unlisted.connections()).toBe(0);
});

test("common clients reach the pool's hosts unchanged", async () => {
  const user = await newAuthor({ stack });
  const url = `https://localhost:${https.port}/`;
  for (const [language, code] of [
    ["python", `import urllib.request\nprint(urllib.request.urlopen("${url}", timeout=9).read().decode(), end="")`],
    ["sh", `curl -sS ${url}`],
    ["js", `process.stdout.write(await (await fetch("${url}")).text())`],
  ]) {
    expect((await run(user, code, { language })).output).toBe("hello");
  }
});

test("many connections carry large streams whole, in both directions, and a half close", async () => {
  const code = `import asyncio, os
async def echo(size):
    sent = os.urandom(size)
    reader, writer = await asyncio.open_connection("127.0.0.1", ${echo.port})
    writer.write(sent)
    writer.write_eof()
    same = await reader.read() == sent
    writer.close()
    return same
async def main():
    print(all(await asyncio.gather(*map(echo, [0, 1, 30_000_000, *[100_000] * 100]))), all([await echo(9) for _ in range(300)]))
asyncio.run(main())`;
  expect((await run(await newAuthor({ stack }), code)).output).toBe("True True\n");
});

test("what is sent just before the end arrives, a closed port is refused, and the sandbox's own servers stay its own", async () => {
  let received = 0;
  using sink = await serve(createServer((socket) => socket.on("data", ({ length }) => (received += length))));
  using closed = await serve(createServer());
  closed[Symbol.dispose]();
  const admin = await newAdmin();
  const body = `own = socket.create_server(("127.0.0.1", 0))
socket.create_connection(own.getsockname())
code = socket.socket().connect_ex(("127.0.0.1", ${closed.port}))
socket.create_connection(("127.0.0.1", ${sink.port})).sendall(bytes(3_000_000))
return Output(value=errno.errorcode[code])`;
  const network = { allow: [sink, closed].map(({ port }) => `127.0.0.1:${port}`) };
  const { id } = await admin.built(typedSource({ prelude: "import errno, socket", body }), { network });
  expect(await admin.test(id)).toMatchObject({ output: { value: "ECONNREFUSED" }, logs: "" });
  await until(() => received === 3_000_000);
});

test("a slow server gets all that was sent before the block ended", async () => {
  let received = 0;
  const slowly = (socket) => setTimeout(() => socket.on("data", ({ length }) => (received += length)), 2500);
  using sink = await serve(createServer(slowly));
  const admin = await newAdmin();
  const body = `socket.create_connection(("localhost", ${sink.port})).sendall(bytes(5_000_000))\nreturn Output(value=1)`;
  await admin.test(
    (
      await admin.built(typedSource({ prelude: "import socket", body }), {
        network: { allow: [`localhost:${sink.port}`] },
      })
    ).id,
  );
  await until(() => received === 5_000_000);
});

test("no rule opens the platform's own servers", async () => {
  const admin = await newAdmin();
  const registryPort = fleet.registries[0].settings.TOOLYARD_REGISTRY_LISTEN.split(":")[1];
  const ports = [
    fleet.natsNodes[0].port,
    fleet.mongo.port,
    fleet.minio.port,
    registryPort,
    new URL(fleet.urls[0]).port,
  ];
  const body = `return Output(value=[socket.socket().connect_ex((host, port)) != 0 for port in (${ports}) for host in ("127.0.0.1", "127.0.0.2")])`;
  const network = { allow: ports.map((port) => `127.0.0.0/8:${port}`) };
  const { output, logs } = await admin.test(
    (await admin.built(typedSource({ prelude: "import socket", body }), { network })).id,
  );
  expect(output.value).toEqual(Array(10).fill(true));
  expect(logs.match(/one of Toolyard's own servers/g)).toHaveLength(10);
});

test("by default a name is not even looked up, and the note says which rule is missing", async () => {
  const user = await newAuthor();
  const { output } = await user.run(fenced('import socket\nsocket.gethostbyname("unlisted.invalid")'));
  expect(output).toMatch(/TOOLYARD_POOL_NETWORK lacks the rule "unlisted.invalid:PORT".*gaierror/s);
  expect((await user.run(fenced("pip install humanize", "sh"))).output).toContain('lacks the rule "pypi.org:PORT"');
  expect(
    (await user.post(TOOLS, { name: "a", tool_type: "code", network: { allow: ["https://a.com"] } })).body.detail,
  ).toContain("a host and a port");
});

test("a container keeps a connection between jobs, unless its policy narrows the pool's rules", async () => {
  const user = api((await newKey({ stack })).key, fleet.urls[0]);
  const create = async (network_policy) => (await user.post("/v1/containers", { name: "a", network_policy })).body;
  const open = `import socket\nline = socket.create_connection(("localhost", ${echo.port}))`;
  const container = (await create({ type: "allowlist", allowed_domains: ["localhost"] })).id;
  await run(user, open, { container });
  expect((await run(user, "line.send(b'a')\nprint(line.recv(1))", { container })).output).toBe("b'a'\n");
  expect((await run(user, open, { container: (await create({ type: "disabled" })).id })).status).toBe("failed");
  expect((await create({ type: "allowlist", allowed_domains: ["other.invalid"] })).detail).toContain("no rule");
});

test("a connection that closes after its job has ended costs a container no reply and no variable", async () => {
  const user = api((await newKey({ stack })).key, fleet.urls[0]);
  const container = (await user.post("/v1/containers", { name: "a" })).body.id;
  const sockets = [];
  const remember = (socket) => sockets.push(socket);
  echoServer.on("connection", remember);
  const open = `socket.create_connection(("127.0.0.1", ${echo.port}))`;
  await run(user, `import socket\nkept = 1\nlines = [${open} for _ in range(2)]`, { container });
  await until(() => sockets.length === 2);
  echoServer.off("connection", remember);
  const closed = Promise.all(sockets.map((socket) => once(socket, "close")));
  sockets[0].resetAndDestroy();
  sockets[1].end("bye", () => sockets[1].destroy());
  await closed;
  // This job runs nothing, so the news of the connections comes where only its files are expected.
  const blocks = [{ language: "text", code: "saved", filename: "note", execute: false }];
  expect(await run(user, "", { container, blocks })).toMatchObject({ status: "succeeded" });
  for (const step of [1, 2, 3]) {
    expect(await run(user, `print(kept + ${step})`, { container })).toMatchObject({
      output: `${1 + step}\n`,
      container: { variables_lost: false },
    });
  }
});

test("when its executor dies, a job that has used the network is lost, unless it is safe to repeat", async () => {
  const user = await newAuthor({ stack });
  const before = echo.connections();
  const blocks = [
    {
      language: "python",
      code: `import socket, time\nsocket.create_connection(("localhost", ${echo.port}))\ntime.sleep(3)`,
    },
  ];
  const ids = [];
  for (const safe_to_repeat of [false, true])
    ids.push((await user.post("/v1/executions", { blocks, safe_to_repeat })).body.id);
  await until(() => echo.connections() === before + 2);
  await fleet.executors[0].stop("SIGKILL");
  await fleet.executors[0].start();
  const ended = await Promise.all(ids.map(async (id) => (await user.get(`/v1/executions/${id}?wait=40`)).body));
  expect(ended).toMatchObject([
    { status: "lost", error: { message: expect.stringContaining("used the network") } },
    { status: "succeeded" },
  ]);
  expect(echo.connections()).toBe(before + 3);
});
