import { announceAddresses, Bus, checkStreams, ensureStreams, JobClient, subjects } from "@toolyard/jobs";
import type { Logger } from "@toolyard/logging";
import { RpcServer, registryPeers, registryTls, serveRegistry } from "@toolyard/rpc";
import { Store } from "@toolyard/store";
import { agentService } from "./agents/agent-service.ts";
import { AgentStore } from "./agents/agent-store.ts";
import { Conversations } from "./agents/conversations.ts";
import { Audit } from "./audit/audit.ts";
import { Outbox } from "./audit/outbox.ts";
import { Containers } from "./containers/containers.ts";
import { connectToMongo, reportingOutages } from "./database/connect.ts";
import { migrate } from "./database/migrations.ts";
import { FileIndex } from "./files/file-index.ts";
import { fileService } from "./files/file-service.ts";
import { History } from "./history/history.ts";
import { findJob, historyService } from "./history/history-service.ts";
import { relayPublishers } from "./history/publisher-relay.ts";
import { QueueFeed } from "./history/queue-feed.ts";
import { keepRecovering } from "./history/queue-recovery.ts";
import { followResults } from "./history/result-feed.ts";
import { configuredKeys } from "./keys/configured-keys.ts";
import { EndedKeys } from "./keys/ended-keys.ts";
import { keyService, toKeyRecord } from "./keys/key-service.ts";
import { KeyStore } from "./keys/key-store.ts";
import { StoredObjects } from "./objects/stored-objects.ts";
import { PromptDrafts } from "./prompts/prompt-drafts.ts";
import { promptService } from "./prompts/prompt-service.ts";
import { createRecorder } from "./recorder.ts";
import { repeat } from "./repeat.ts";
import { keepSweeping } from "./retention.ts";
import type { RegistrySettings } from "./settings.ts";
import { toolService } from "./tool-service.ts";
import { toolRunService } from "./tools/run-service.ts";
import { ToolStore } from "./tools/tool-store.ts";
import { Cipher } from "./vault/cipher.ts";
import { Vault } from "./vault/vault.ts";
import { vaultService } from "./vault/vault-service.ts";

export { type RegistrySettings, registrySettings } from "./settings.ts";

/** A deletion that was cut short is finished within this time. */
const OUTBOX_PAUSE_MS = 10_000;
/** The jobs of a key that expires are cancelled within this time. */
const ENDED_KEYS_PAUSE_MS = 1000;

export interface RunningRegistry extends AsyncDisposable {
  port: number;
}

export async function startRegistry(settings: RegistrySettings, log: Logger): Promise<RunningRegistry> {
  await using resources = new AsyncDisposableStack();
  const mongo = resources.adopt(await connectToMongo(settings), (client) => client.close());
  const database = mongo.db(settings.TOOLYARD_MONGO_DATABASE);
  await migrate(database, log);
  const store = resources.use(await Store.open(settings));
  const bus = resources.use(await Bus.connect(settings, "registry", log));

  await ensureStreams(bus.manager, settings);
  const jobs = resources.use(new JobClient(bus, store, log));
  const keys = await KeyStore.open(database, configuredKeys(settings));
  // Gateways may remember a key that has just left the settings.
  bus.publish(subjects.changed("key"));
  const outbox = new Outbox(database, bus);
  const audit = new Audit(database, outbox);
  await outbox.flushAll();
  resources.use(repeat(OUTBOX_PAUSE_MS, log, "could not move audit entries to the trail", () => outbox.flushAll()));
  const vault = await Vault.open(database, new Cipher(settings));
  const prompts = new PromptDrafts(database, bus, settings.TOOLYARD_PROMPT_DRAFT_SECONDS);
  const objects = new StoredObjects(database, store);
  const agents = new AgentStore(database);
  const conversations = new Conversations(database, agents, bus);
  const files = new FileIndex(database, jobs.results, settings.TOOLYARD_RETENTION_DAYS);
  const containers = new Containers(database, { store, bus, outbox, keys, files }, settings.TOOLYARD_MAX_CONTAINERS);
  const registry = { agents, tools: new ToolStore(database), objects, vault, outbox, jobs, prompts, limits: settings };
  const endedKeys = new EndedKeys({ bus, keys, jobs, prompts, audit, log });
  resources.defer(() => endedKeys.settled());
  // An executor that starts after this registry must find a removed key's queued jobs ended.
  // If NATS is away just now, the repetition below makes up for it.
  await endedKeys.cancelWork().catch(() => {});
  await endedKeys.settled();
  resources.use(
    repeat(ENDED_KEYS_PAUSE_MS, log, "could not cancel the jobs of ended keys", () => endedKeys.cancelWork()),
  );
  const history = new History(database);
  const record = createRecorder({ history, files, audit, store, log });
  const queue = resources.use(new QueueFeed(bus, history, store, log));
  const sources = { history, queue, results: jobs.results, record };
  resources.use(await keepRecovering({ ...sources, bus, log }));
  resources.use(await followResults(bus, log, record));
  resources.use(relayPublishers(bus, log, (workspace, id) => findJob(sources, workspace, id)));
  resources.use(
    keepSweeping(
      {
        ...registry,
        conversations,
        containers,
        files,
        history,
        store,
        retentionDays: settings.TOOLYARD_RETENTION_DAYS,
      },
      log,
    ),
  );

  const server = resources.use(new RpcServer(registryPeers(settings), log));
  serveRegistry(server, {
    agents: reportingOutages(agentService(registry)),
    conversations: reportingOutages(conversations.service()),
    containers: reportingOutages(containers.service()),
    files: reportingOutages(fileService(files, store, outbox, keys)),
    health: reportingOutages({
      async Ping() {
        await Promise.all([database.command({ ping: 1 }), checkStreams(bus.manager)]);
        return {};
      },
    }),
    history: reportingOutages(historyService(sources)),
    keys: reportingOutages(keyService(keys, outbox, endedKeys)),
    audit: reportingOutages(audit.service()),
    prompts: reportingOutages(promptService(registry, audit)),
    tools: reportingOutages(toolService(registry)),
    toolRuns: reportingOutages(
      toolRunService(registry, (workspace, id) => keys.getSender(workspace, id).then(toKeyRecord)),
    ),
    vault: reportingOutages(vaultService(registry)),
  });
  const port = await server.listen(
    settings.TOOLYARD_REGISTRY_LISTEN,
    "TOOLYARD_REGISTRY_LISTEN",
    registryTls(settings),
  );
  const { hosts = [], passives = [] } = await database.command({ hello: 1 });
  const mongoServers = [...mongo.options.hosts.map(String), ...hosts, ...passives];
  resources.use(announceAddresses(bus, "registry", [port], () => [...mongoServers, settings.TOOLYARD_S3_URL]));

  const running = resources.move();
  return { port, [Symbol.asyncDispose]: () => running.disposeAsync() };
}
