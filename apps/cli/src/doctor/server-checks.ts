/** The servers behind the gateway, as the environment or a running `toolyard up` names them. */
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { connect } from "node:net";
import { join } from "node:path";
import { parseEnv } from "node:util";
import type { Environment } from "@toolyard/settings";
import { CONNECTIONS_FILE, dataFolderPath } from "../data-folder.ts";
import { check, type Finding, skipped } from "./check.ts";

const TIMEOUT_MS = 5000;
const USUAL_PORTS: Record<string, number> = { "http:": 80, "https:": 443 };
const NATS_PORT = 4222;

const servers: [name: string, setting: string, attempt: (address: string) => Promise<string>][] = [
  ["NATS", "TOOLYARD_NATS_URL", reach],
  ["MongoDB", "TOOLYARD_MONGO_URL", logInToMongo],
  ["Object store", "TOOLYARD_S3_URL", reach],
  ["Registry", "TOOLYARD_REGISTRY_ADDRESS", reach],
  ["Agent service", "TOOLYARD_AGENT_SERVICE_ADDRESS", reach],
];

export async function checkServers(environment: Environment): Promise<Finding[]> {
  const home = dataFolderPath(environment);
  const local = parseEnv(await readFile(join(home, CONNECTIONS_FILE), "utf8").catch(() => ""));
  return Promise.all(
    servers.map(([name, setting, attempt]) => {
      const address = environment[setting] || local[setting];
      if (!address) return skipped(name, `${setting} is not set, and no \`toolyard up\` runs on ${home}`);
      const cure = environment[setting]
        ? `Start that server, or correct ${setting}.`
        : `Start \`toolyard up\` again. Its servers' logs are in ${join(home, "logs")}.`;
      return check(name, () => attempt(address), cure);
    }),
  );
}

/** Connects to each address of a list. Only hosts are reported, since a URL may hold a password. */
async function reach(addresses: string): Promise<string> {
  const reached = addresses.split(",").map(async (written) => {
    const address = written.trim().replace(/^(?:ipv[46]:|dns:\/*)/, "");
    const url = new URL(address.includes("://") ? address : `tcp://${address}`);
    const port = Number(url.port) || (USUAL_PORTS[url.protocol] ?? NATS_PORT);
    const socket = connect(port, url.hostname.replace(/^\[|\]$/g, ""));
    socket.setTimeout(TIMEOUT_MS, () => socket.destroy(new Error(`${url.host} does not answer`)));
    await once(socket, "connect");
    socket.destroy();
    return url.host;
  });
  return `listens at ${(await Promise.all(reached)).join(", ")}`;
}

async function logInToMongo(url: string): Promise<string> {
  const { MongoClient } = await import("mongodb");
  await using client = new MongoClient(url, { serverSelectionTimeoutMS: TIMEOUT_MS, socketTimeoutMS: TIMEOUT_MS });
  await client.db().command({ ping: 1 });
  return `answers at ${client.options.hosts.join(", ")}`;
}
