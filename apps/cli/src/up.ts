import { delimiter, join } from "node:path";
import { createLogger } from "@toolyard/logging";
import { serviceTokenSettings } from "@toolyard/rpc";
import { type Environment, parseSettings } from "@toolyard/settings";
import type { ZodRawShape } from "zod";
import { ADMIN_KEY_FILE, DataFolder, dataFolderPath, MASTER_KEY_FILE, newPassword } from "./data-folder.ts";
import { stopInTime } from "./lifecycle.ts";
import { planLocalServers } from "./local-servers/plan.ts";
import { readyMessage } from "./ready-message.ts";
import { type Service, services } from "./services.ts";
import { upSettings } from "./settings.ts";
import { openTelemetry } from "./telemetry.ts";

/** `toolyard up`: the local servers and every service. They stop in the reverse of the order they start in here. */
export async function up(given: Environment, resources: AsyncDisposableStack): Promise<void> {
  const settings = parseSettings(upSettings, given);
  const log = createLogger(settings.TOOLYARD_LOG_LEVEL);
  const folder = resources.use(await DataFolder.open(dataFolderPath(given)));

  const servers = await planLocalServers(given, {
    folder,
    runtime: settings.TOOLYARD_RUNTIME,
    natsServer: settings.TOOLYARD_NATS_SERVER,
  });
  const connections: Record<string, string> = Object.assign({}, ...servers.map((server) => server.settings), {
    TOOLYARD_REGISTRY_ADDRESS: given.TOOLYARD_REGISTRY_LISTEN || "127.0.0.1:0",
    TOOLYARD_AGENT_SERVICE_ADDRESS: given.TOOLYARD_AGENT_SERVICE_LISTEN || "127.0.0.1:0",
  });
  for (const name of Object.keys(serviceTokenSettings))
    connections[name] = given[name] || (await folder.password(name));
  const knownKey = given.TOOLYARD_ADMIN_KEY || (await folder.read(ADMIN_KEY_FILE));
  const adminKey = knownKey || `ty-${newPassword()}`;
  const knownMasterKey = given.TOOLYARD_MASTER_KEY || (await folder.read(MASTER_KEY_FILE));
  const masterKey = knownMasterKey || newPassword();
  // Saved before the registry starts, since that may at once encrypt with it.
  if (!knownMasterKey) await folder.write(MASTER_KEY_FILE, `${masterKey}\n`);
  const environment = (): Environment => ({
    ...given,
    ...connections,
    TOOLYARD_REGISTRY_LISTEN: connections.TOOLYARD_REGISTRY_ADDRESS,
    TOOLYARD_AGENT_SERVICE_LISTEN: connections.TOOLYARD_AGENT_SERVICE_ADDRESS,
    TOOLYARD_SERVER_FOLDERS: servers.map(({ name }) => join(folder.path, name)).join(delimiter),
    TOOLYARD_ADMIN_KEY: adminKey,
    TOOLYARD_MASTER_KEY: masterKey,
  });

  // A bad setting of any service is refused before anything runs.
  const loaded: Service[] = await Promise.all(Object.values(services).map((load) => load()));
  parseSettings(Object.assign({}, ...loaded.map((service) => service.settings)), environment());

  resources.use(await openTelemetry("toolyard", given, log));
  for (const server of servers) resources.use(server);
  await Promise.all(servers.map((server) => server.start()));
  for (const server of servers) void server.keepRunning(log);

  async function host<Shape extends ZodRawShape, Running extends AsyncDisposable>(
    name: string,
    service: Service<Shape, Running>,
  ): Promise<Running> {
    const parsed = parseSettings(
      service.settings,
      Object.assign(environment(), ...servers.map((it) => it.settingsFor(name))),
    );
    const serviceLog = log.child({ service: name });
    return resources.adopt(await service.start(parsed, serviceLog), (running) =>
      stopInTime(running, parsed, serviceLog),
    );
  }

  function notePort(address: string, { port }: { port: number }): void {
    connections[address] = `${connections[address]?.replace(/:\d+$/, "")}:${port}`;
  }

  notePort("TOOLYARD_REGISTRY_ADDRESS", await host("registry", await services.registry()));
  await host("execution", await services.execution());
  await host("prompt-generation", await services["prompt-generation"]());
  notePort("TOOLYARD_AGENT_SERVICE_ADDRESS", await host("agent", await services.agent()));
  const gateway = await host("gateway", await services.gateway());

  resources.use(await folder.publishConnections(connections));
  // Saved only now, so that a failed first start does not use up the one time that the key is shown.
  if (!knownKey) await folder.write(ADMIN_KEY_FILE, `${adminKey}\n`);
  const keyPlace = given.TOOLYARD_ADMIN_KEY ? "TOOLYARD_ADMIN_KEY" : join(folder.path, ADMIN_KEY_FILE);
  console.log(
    readyMessage({ urls: gateway.urls, home: folder.path, keyPlace, newKey: knownKey ? undefined : adminKey }),
  );
}
