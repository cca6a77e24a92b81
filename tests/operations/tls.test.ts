import { execFileSync, spawn } from "node:child_process";
import { copyFileSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { credentials, makeGenericClientConstructor } from "@grpc/grpc-js";
import { freePort, isListening } from "@toolyard/cli";
import { service as healthService } from "grpc-health-check";
import { expect, test } from "vitest";
import { setUp } from "../../scripts/set-up/launch.js";
import { download, fenced, makeCertificate, runCode, startStack, temporaryFolder, until } from "../support/index.ts";

test("every wire can use TLS with a private authority", async () => {
  await using folder = await temporaryFolder();
  await using servers = new AsyncDisposableStack();
  const path = (name: string) => join(folder.path, name);
  const { cert, key } = makeCertificate(folder.path);
  execFileSync("sh", ["-c", "cat cert.pem key.pem > both.pem"], { cwd: folder.path });
  for (const name of ["certs", "mongo"]) mkdirSync(path(name));
  copyFileSync(cert, path("certs/public.crt"));
  copyFileSync(key, path("certs/private.key"));

  const serve = async (program: string, args: (port: number) => string[], env = {}) => {
    const port = await freePort();
    const child = spawn("setpriv", ["--pdeathsig", "KILL", program, ...args(port)], {
      stdio: "ignore",
      env: { ...process.env, ...env },
    });
    servers.defer(() => new Promise((resolve) => child.once("exit", resolve).kill("SIGKILL")));
    await until(() => isListening(port));
    return port;
  };
  const password = "a-password-for-the-test";
  const [nats, mongo, minio] = await Promise.all([
    serve((await setUp()).TOOLYARD_NATS_SERVER, (port) =>
      `-a 127.0.0.1 -p ${port} -js -sd ${path("nats")} --user u --pass ${password} --tls --tlscert ${cert} --tlskey ${key}`.split(
        " ",
      ),
    ),
    serve("mongod", (port) =>
      `--port ${port} --nounixsocket --dbpath ${path("mongo")} --tlsMode requireTLS --tlsCertificateKeyFile ${path("both.pem")} --tlsCAFile ${cert} --tlsAllowConnectionsWithoutCertificates`.split(
        " ",
      ),
    ),
    serve("minio", (port) => ["server", `--address=127.0.0.1:${port}`, "--certs-dir", path("certs"), path("minio")], {
      MINIO_ROOT_USER: "user",
      MINIO_ROOT_PASSWORD: password,
      MINIO_BROWSER: "off",
      MINIO_UPDATE: "off",
    }),
  ]);

  await using stack = await startStack({
    TOOLYARD_PRELOAD: "none",
    TOOLYARD_TLS_CERT_FILE: cert,
    TOOLYARD_TLS_KEY_FILE: key,
    TOOLYARD_TLS_CA_FILE: cert,
    TOOLYARD_NATS_URL: `tls://localhost:${nats}`,
    TOOLYARD_NATS_USER: "u",
    TOOLYARD_NATS_PASSWORD: password,
    TOOLYARD_RESULTS_STREAM_BYTES: "100000000",
    TOOLYARD_MONGO_URL: `mongodb://localhost:${mongo}/?tls=true&tlsCAFile=${cert}`,
    TOOLYARD_S3_URL: `https://127.0.0.1:${minio}`,
    TOOLYARD_S3_ACCESS_KEY: "user",
    TOOLYARD_S3_SECRET_KEY: password,
    TOOLYARD_REGISTRY_LISTEN: "localhost:0",
    TOOLYARD_REGISTRY_TLS: "true",
    TOOLYARD_GRPC_TLS: "true",
  });
  const { files } = await runCode(fenced("printf sealed > a", "sh"), { stack });
  expect(String(await download(files.a, { stack }))).toBe("sealed");

  const Health = makeGenericClientConstructor(healthService, "Health");
  const check = (channel) => {
    const client = new Health(stack.urls.grpc.replace("127.0.0.1", "localhost"), channel);
    return new Promise((resolve) => client.Check({}, (error, answer) => resolve(answer?.status ?? error.code))).finally(
      () => client.close(),
    );
  };
  await until(async () => (await check(credentials.createSsl(readFileSync(cert)))) === "SERVING");
  expect(await check(credentials.createInsecure())).toBe(14);
});
