import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { plainPython } from "../../tests/support/plain-python.ts";
import { temporaryFolder } from "../../tests/support/stack.ts";
import { postJson } from "../http.ts";
import { reasonOf } from "../measure.ts";
import type { Server } from "../server.ts";
import { ONE_LINE } from "../workloads/standard-library.ts";
import { checked } from "../workloads/workload.ts";
import { PEERS, type Peer } from "./catalogue.ts";
import { installPeer } from "./install.ts";
import type { PeerSetting } from "./protocol.ts";

async function startPeer(name: string, peer: Peer, resources: AsyncDisposableStack): Promise<Server> {
  const { program: python, env } = await plainPython();
  const { libraries, programs } = await installPeer(peer, python);
  const home = resources.use(await temporaryFolder()).path;
  const setting: PeerSetting = { python, libraries, home };
  const PATH = [env.PATH, programs].filter(Boolean).join(":");
  const wrapper = spawn(process.execPath, [join(import.meta.dirname, "wrapper.ts"), name, JSON.stringify(setting)], {
    cwd: home,
    // Without a backend named, a kernel would draw each chart a second time, to show it.
    env: { ...env, PATH, HOME: home, MPLBACKEND: "agg" },
  });
  const complaints = text(wrapper.stderr);
  resources.defer(async () => {
    wrapper.stdin.end();
    await complaints;
  });
  const [port] = await Promise.race([
    once(wrapper.stdout, "data"),
    complaints.then((said) => Promise.reject(new Error(said))),
  ]);
  const url = `http://127.0.0.1:${Number(port)}/`;
  const run: Server["run"] = async (code, fields) =>
    (await postJson<{ output: string }>(url, "none", { code, ...fields })).output;
  await checked(run, [ONE_LINE])();
  return { name, pid: Number(wrapper.pid), run };
}

/** Installs and starts every peer. One that cannot run a line of Python is returned with the reason. */
export async function startPeers(resources: AsyncDisposableStack): Promise<Server[]> {
  const servers: Server[] = [];
  for (const [name, peer] of Object.entries(PEERS)) {
    try {
      servers.push(await startPeer(name, peer, resources));
    } catch (error) {
      servers.push({ name, pid: 0, run: () => Promise.reject(error), failure: reasonOf(error) });
    }
  }
  return servers;
}
