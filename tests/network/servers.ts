import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import type { Server } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import { freePort } from "@toolyard/cli";
import { setUp } from "../../scripts/set-up/launch.js";
import { ensureRuntime } from "../../scripts/set-up/runtime.js";
import { until } from "../support/index.ts";

/** Listens on loopback until it is disposed. */
export async function serve(server: Server) {
  const sockets = new Set();
  let connections = 0;
  server.on("connection", (socket) => {
    connections++;
    sockets.add(socket.on("error", () => {}));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    port: server.address().port,
    connections: () => connections,
    [Symbol.dispose]() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}

export async function startPostgres(folder: string) {
  const { TOOLYARD_CACHE, TOOLYARD_RUNTIME } = await setUp();
  const bin = join(
    await ensureRuntime(join(import.meta.dirname, "postgres.yml"), join(TOOLYARD_CACHE, "postgres")),
    "bin",
  );
  // PostgreSQL refuses to run as root, so in a user namespace it runs as another user that has a name.
  const bwrap = join(TOOLYARD_RUNTIME, "bin/bwrap");
  const asNobody = ["--unshare-user", "--uid", "65534", "--die-with-parent", "--dev-bind", "/", "/"];
  const [data, port] = [join(folder, "postgres"), await freePort()];
  const run = promisify(execFile);
  await run(bwrap, [...asNobody, join(bin, "initdb"), "--no-sync", "--auth=trust", "--username=reader", data]);
  const options = ["-D", data, "-p", String(port), "-h", "127.0.0.1", "-k", ""];
  const child = spawn(bwrap, [...asNobody, "--unshare-pid", join(bin, "postgres"), ...options], { stdio: "ignore" });
  await until(() =>
    run(join(bin, "pg_isready"), ["-h", "127.0.0.1", "-p", String(port), "-U", "reader"]).catch(() => false),
  );
  return { port, [Symbol.asyncDispose]: () => new Promise((resolve) => child.once("exit", resolve).kill("SIGKILL")) };
}
