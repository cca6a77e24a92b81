import { join } from "node:path";
import { DataFolder, freePort, LocalServer, planLocalServers } from "@toolyard/cli";
import { setUp } from "../../scripts/set-up/launch.js";
import { FREE_PORTS, temporaryFolder } from "./stack.ts";
import { type Settings, spawnToolyard, TOOLYARD } from "./toolyard-process.ts";
import { until } from "./until.ts";

export const FLEET_KEY = "the-admin-key";

/** One service in a process of its own, which can be ended and started again on the same ports. */
class Member {
  running: Awaited<ReturnType<typeof spawnToolyard>> | undefined;
  readonly service: string;
  readonly settings: Settings;

  constructor(service: string, settings: Settings) {
    this.service = service;
    this.settings = settings;
  }

  async start() {
    this.running = await spawnToolyard([...TOOLYARD, "serve", this.service], this.settings);
    await this.running.ready();
    return this;
  }

  stop(signal?: NodeJS.Signals) {
    return this.running?.stop(signal);
  }
}

const freePorts = (count: number) => Array.fromAsync({ length: count }, () => freePort());

/** Three nodes of the given nats-server, with the configuration of the single one. */
async function planCluster(program: string, single: LocalServer, folder: DataFolder) {
  await single.start();
  await single.stop();
  const { pid_file: _, ...config } = JSON.parse(String(await folder.read("nats.conf")));
  const [ports, routes] = [await freePorts(3), await freePorts(3)];
  const settings = {
    ...single.settings,
    TOOLYARD_NATS_URL: ports.map((port) => `nats://127.0.0.1:${port}`).join(),
    TOOLYARD_NATS_REPLICAS: "3",
  };
  return ports.map((port, node) => {
    const name = `nats-${node}`;
    const own = {
      server_name: name,
      listen: `127.0.0.1:${port}`,
      jetstream: { ...config.jetstream, store_dir: join(folder.path, name) },
      cluster: {
        name: "test",
        listen: `127.0.0.1:${routes[node]}`,
        routes: routes.map((it) => `nats://127.0.0.1:${it}`),
      },
    };
    const command = async () => ({
      program,
      args: [`--config=${await folder.write(`${name}.conf`, JSON.stringify({ ...config, ...own }, null, 2))}`],
    });
    const recipe = { name, settings, settingsFor: (service: string) => single.settingsFor(service), command };
    return new LocalServer(recipe, port, join(folder.path, `${name}.log`));
  });
}

/** The servers, and each service apart from the others, as in production. NATS_CLUSTER=1 makes NATS a cluster. */
export async function startFleet({ executors = 2, gateways = 2, registries = 1, settings = {} as Settings } = {}) {
  await using resources = new AsyncDisposableStack();
  const { TOOLYARD_RUNTIME: runtime = "", TOOLYARD_NATS_SERVER: natsServer = "" } = await setUp();
  const folder = resources.use(await DataFolder.open(resources.use(await temporaryFolder()).path));
  const planned = await planLocalServers({}, { folder, runtime, natsServer });
  const [nats, mongo, minio] = planned as [LocalServer, LocalServer, LocalServer];
  const natsNodes = process.env.NATS_CLUSTER ? await planCluster(natsServer, nats, folder) : [nats];
  const servers = [...natsNodes, mongo, minio].map((server) => resources.use(server));
  await Promise.all(servers.map((server) => server.start()));

  const registryAddresses = (await freePorts(registries)).map((port) => `127.0.0.1:${port}`);
  const tokens = {
    gateway: "TOOLYARD_GATEWAY_TOKEN",
    execution: "TOOLYARD_EXECUTION_TOKEN",
    "prompt-generation": "TOOLYARD_PROMPT_GENERATION_TOKEN",
    agent: "TOOLYARD_AGENT_TOKEN",
  };
  const tokenOf = (service: string) => ({ [tokens[service as keyof typeof tokens]]: `the-token-of-${service}` });
  const common = { ...natsNodes[0]?.settings, ...minio.settings, ...FREE_PORTS, TOOLYARD_PRELOAD: "none", ...settings };
  const agentAddress = `127.0.0.1:${await freePort()}`;
  const chat = {
    ...tokenOf("agent"),
    TOOLYARD_AGENT_SERVICE_ADDRESS: agentAddress,
    TOOLYARD_AGENT_SERVICE_LISTEN: agentAddress,
  };
  const members: Member[] = [];
  resources.defer(async () => void (await Promise.all(members.map((member) => member.stop("SIGKILL")))));
  const add = (service: string, own: Settings = {}) => {
    const client = service !== "registry" && {
      ...tokenOf(service),
      ...(["gateway", "agent"].includes(service) && chat),
      TOOLYARD_REGISTRY_ADDRESS: `ipv4:${registryAddresses}`,
    };
    const member = new Member(service, { ...common, ...nats.settingsFor(service), ...client, ...own });
    members.push(member);
    return member.start();
  };
  const times = <T>(count: number, make: (index: number) => Promise<T>) =>
    Promise.all(Array.from({ length: count }, (_, index) => make(index)));

  const registrySettings = Object.assign(
    { TOOLYARD_ADMIN_KEY: FLEET_KEY, TOOLYARD_MASTER_KEY: "m".repeat(32) },
    mongo.settings,
    ...Object.keys(tokens).map(tokenOf),
  );
  const gatewayPorts = await freePorts(gateways);
  const started = await Promise.all([
    times(registries, (index) =>
      add("registry", { ...registrySettings, TOOLYARD_REGISTRY_LISTEN: registryAddresses[index] }),
    ),
    times(executors, () => add("execution")),
    times(gateways, (index) => add("gateway", { TOOLYARD_AGENT_PORT: String(gatewayPorts[index]) })),
  ]);
  const urls = gatewayPorts.map((port) => `http://127.0.0.1:${port}`);
  for (const url of urls) await until(async () => (await fetch(`${url}/health`)).ok);

  const owned = resources.move();
  return {
    urls,
    natsNodes,
    mongo,
    minio,
    registries: started[0],
    executors: started[1],
    gateways: started[2],
    add,
    /** For `connectToServers`. */
    settings: { ...common, ...mongo.settings },
    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}
