import { mkdtempDisposable, readFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { CONNECTIONS_FILE, urlLabels } from "@toolyard/cli";
import { type Settings, spawnToolyard, TOOLYARD } from "./toolyard-process.ts";
import { until } from "./until.ts";

/** What a test needs to talk to a running `toolyard up`. */
export interface Stack {
  /** Base URLs, such as `http://127.0.0.1:5005`. */
  urls: Record<keyof typeof urlLabels, string>;
  adminKey: string;
  pid: number;
  home: string;
  /** How to reach NATS, MongoDB, S3 and the registry, by variable name: fit for `parseSettings` and `toolyard serve`. */
  settings: Settings;
}

export const FREE_PORTS = {
  TOOLYARD_AGENT_PORT: "0",
  TOOLYARD_GRPC_PORT: "0",
  H2OGPT_AGENT_TOOL_SERVER_PORT: "0",
  TOOLYARD_ISOLATED_AGENT_PORT: "0",
  TOOLYARD_ISOLATED_TOOL_PORT: "0",
};

/** For `await using`, which removes it. */
export function temporaryFolder() {
  return mkdtempDisposable(join(tmpdir(), "toolyard-test-"));
}

/**
 * Starts a `toolyard up` for a test that needs its own. `stop()` or `await using` ends it and removes its data folder,
 * unless that was given as TOOLYARD_HOME.
 */
export async function startStack(overrides: Settings = {}, command = [...TOOLYARD, "up"]) {
  await using starting = new AsyncDisposableStack();
  const home = overrides.TOOLYARD_HOME ?? starting.use(await temporaryFolder()).path;
  const running = starting.use(await spawnToolyard(command, { ...FREE_PORTS, ...overrides, TOOLYARD_HOME: home }));
  await running.ready();

  const shown = (label: string) => running.stdout().match(new RegExp(`^ +${label}: +(.+)$`, "m"))?.[1];
  const read = async (name: string) => (await readFile(join(home, name), "utf8")).trim();
  const stack: Stack = {
    urls: Object.fromEntries(Object.entries(urlLabels).map(([name, label]) => [name, shown(label)])) as Stack["urls"],
    adminKey: overrides.TOOLYARD_ADMIN_KEY ?? (await read("admin-key")),
    pid: running.pid,
    home,
    settings: { ...overrides, ...parseEnv(await read(CONNECTIONS_FILE)) },
  };
  const anyUrl = Object.values(stack.urls).find(Boolean);
  await until(async () => (await fetch(`${anyUrl}/health`)).ok);

  const resources = starting.move();
  async function stop(signal?: NodeJS.Signals) {
    await using _resources = resources;
    return await running.stop(signal);
  }
  return { ...running, ...stack, stop, [Symbol.asyncDispose]: async () => void (await stop()) };
}
