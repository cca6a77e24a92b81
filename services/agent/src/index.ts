import { announceAddresses, Bus, JobClient } from "@toolyard/jobs";
import type { Logger } from "@toolyard/logging";
import { connectToModel } from "@toolyard/models";
import { chatTls, connectToRegistry, RpcServer, serveChat } from "@toolyard/rpc";
import { Store } from "@toolyard/store";
import { containerCache, registryLookups, ToolCache } from "@toolyard/tools";
import { answerChat } from "./answer.ts";
import type { Dependencies } from "./dependencies.ts";
import { takeConversationStarts } from "./events/conversation-starts.ts";
import type { AgentSettings } from "./settings.ts";
import { MAX_TOOLS } from "./tools/toolbox.ts";

export { agentSettings } from "./settings.ts";

export async function startAgent(settings: AgentSettings, log: Logger): Promise<AsyncDisposable & { port: number }> {
  await using resources = new AsyncDisposableStack();
  const registry = resources.use(connectToRegistry(settings, settings.TOOLYARD_AGENT_TOKEN));
  const store = resources.use(await Store.open(settings));
  const bus = resources.use(await Bus.connect(settings, "agent", log));
  const { toolRuns, agents } = registry;
  const jobs = resources.use(new JobClient(bus, store, log));
  const tools = resources.use(new ToolCache(bus, (query) => toolRuns.ResolveTool(query)));
  const containers = resources.use(containerCache(bus, registry));
  const dependencies: Dependencies = {
    settings,
    log,
    registry,
    bus,
    jobs,
    admission: {
      pools: jobs.presence,
      maxBlocks: settings.TOOLYARD_MAX_BLOCKS,
      lookups: registryLookups(registry, tools, containers),
    },
    model: connectToModel(settings),
    tools,
    containers,
    defaultTools: resources.use(
      new ToolCache(bus, (query) => toolRuns.ListLiveTools({ ...query, only_default: true, limit: MAX_TOOLS + 1 })),
    ),
    allTools: resources.use(
      new ToolCache(bus, (query) => toolRuns.ListLiveTools({ ...query, limit: 2 * MAX_TOOLS + 1 })),
    ),
    agents: resources.use(
      new ToolCache(bus, ({ workspace, tool = "" }) => agents.GetAgent({ workspace, agent: tool })),
    ),
  };
  resources.use(await takeConversationStarts(dependencies));

  const peers = [{ token: settings.TOOLYARD_AGENT_TOKEN, methods: /^Chat$/ }];
  const server = resources.use(new RpcServer(peers, log, settings.TOOLYARD_AGENT_DRAIN_SECONDS));
  serveChat(server, ({ caller, order }, send, signal) =>
    answerChat(dependencies, caller, order, (event) => send({ event }), signal),
  );
  const port = await server.listen(
    settings.TOOLYARD_AGENT_SERVICE_LISTEN,
    "TOOLYARD_AGENT_SERVICE_LISTEN",
    chatTls(settings),
  );

  resources.use(announceAddresses(bus, "agent", [port]));

  const running = resources.move();
  return { port, [Symbol.asyncDispose]: () => running.disposeAsync() };
}
