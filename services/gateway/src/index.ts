import { ToolyardError } from "@toolyard/errors";
import { announceAddresses, Bus, JobClient, readQueues, subjects } from "@toolyard/jobs";
import type { Logger } from "@toolyard/logging";
import { connectToChat, connectToRegistry } from "@toolyard/rpc";
import { tlsOptions } from "@toolyard/settings";
import { Store } from "@toolyard/store";
import { metrics } from "@toolyard/telemetry";
import { containerCache, registryLookups, ToolCache } from "@toolyard/tools";
import { z } from "zod";
import { KeyCache } from "./access/key-cache.ts";
import { serveGrpc } from "./executions/grpc.ts";
import type { Gateway } from "./gateway.ts";
import { type App, createApp } from "./http/app.ts";
import { RequestMemory } from "./memory/request-memory.ts";
import { openPorts, type Port } from "./ports.ts";
import { addRoutes } from "./routes.ts";
import type { GatewaySettings } from "./settings.ts";
import { Traffic } from "./traffic.ts";

export { describeApi } from "./routes.ts";
export { type GatewaySettings, gatewaySettings } from "./settings.ts";

export interface RunningGateway extends AsyncDisposable {
  /** For each port that is on, such as `http://127.0.0.1:5005`. */
  urls: Partial<Record<Port["name"] | "grpc", string>>;
}

export async function startGateway(settings: GatewaySettings, log: Logger): Promise<RunningGateway> {
  await using resources = new AsyncDisposableStack();
  const registry = resources.use(connectToRegistry(settings, settings.TOOLYARD_GATEWAY_TOKEN));
  const agents = resources.use(connectToChat(settings));
  const store = resources.use(await Store.open(settings));
  const bus = resources.use(await Bus.connect(settings, "gateway", log));
  const jobs = resources.use(new JobClient(bus, store, log));
  resources.use(metrics?.watchQueues(() => readQueues(bus, jobs.presence)));
  const keys = new KeyCache((key_hash) => registry.keys.Authenticate({ key_hash }));
  const keyChangeSchema = z.object({ ended_key_id: z.string().optional() });
  resources.use(bus.subscribe(subjects.changed("key"), keyChangeSchema, (it) => keys.clear(it.ended_key_id)));
  const tools = resources.use(new ToolCache(bus, (query) => registry.toolRuns.ResolveTool(query)));
  const containers = resources.use(containerCache(bus, registry));
  const gateway: Gateway = {
    settings,
    log,
    registry,
    agents,
    store,
    bus,
    jobs,
    keys,
    tools,
    containers,
    admission: {
      pools: jobs.presence,
      maxBlocks: settings.TOOLYARD_MAX_BLOCKS,
      lookups: registryLookups(registry, tools, containers),
    },
    traffic: new Traffic(log),
    memory: new RequestMemory(settings),
  };

  const urls: RunningGateway["urls"] = {};
  for (const port of openPorts(settings)) {
    const app = resources.use(await createApp(gateway));
    await addRoutes(app, gateway, port);
    urls[port.name] = await listen(app, settings.TOOLYARD_HOST, port);
  }
  const grpc = await listenForGrpc(gateway);
  if (grpc) urls.grpc = `${settings.TOOLYARD_HOST}:${grpc.port}`;
  const ports = Object.values(urls).map((url) => Number(url.split(":").at(-1)));
  resources.use(announceAddresses(bus, "gateway", ports, () => [settings.TOOLYARD_AGENT_SERVICE_ADDRESS]));
  // Registered last, so it runs first: the ports stay open meanwhile, to answer /health with 503.
  resources.defer(async () => {
    await Promise.all([
      gateway.traffic.drain(settings.TOOLYARD_GATEWAY_DRAIN_SECONDS * 1000),
      grpc?.[Symbol.asyncDispose](),
    ]);
  });

  const running = resources.move();
  return { urls, [Symbol.asyncDispose]: () => running.disposeAsync() };
}

async function listenForGrpc(gateway: Gateway): Promise<(AsyncDisposable & { port: number }) | undefined> {
  const { settings } = gateway;
  const { TOOLYARD_HOST: host, TOOLYARD_GRPC_PORT: port } = settings;
  if (port === "off") return undefined;
  const address = `${host.includes(":") ? `[${host}]` : host}:${port}`;
  return serveGrpc(gateway, address, settings.TOOLYARD_GRPC_TLS ? tlsOptions(settings) : undefined).catch(
    (cause: unknown) => {
      if (cause instanceof ToolyardError) throw cause;
      throw new ToolyardError(
        "unavailable",
        `Port ${port} is taken. Set TOOLYARD_GRPC_PORT to another port, or to "off".`,
        { cause },
      );
    },
  );
}

async function listen(app: App, host: string, { number, setting }: Port & { number: number }): Promise<string> {
  try {
    await app.listen({ host, port: number });
    return app.listeningOrigin;
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    const message =
      code === "EADDRINUSE"
        ? `Port ${number} is taken. Set ${setting} to another port, or to "off".`
        : `Cannot listen on ${host}, port ${number} (${code}). Check TOOLYARD_HOST and ${setting}.`;
    throw new ToolyardError("unavailable", message, { cause });
  }
}
