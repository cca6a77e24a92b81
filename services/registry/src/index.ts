import { ToolyardError } from "@toolyard/errors";
import { Bus, Results } from "@toolyard/jobs";
import type { Logger } from "@toolyard/logging";
import { RpcServer, serveRegistry } from "@toolyard/rpc";
import { Store } from "@toolyard/store";
import { connectToMongo, reportingOutages } from "./database/connect.ts";
import { migrate } from "./database/migrations.ts";
import { FileIndex } from "./files/file-index.ts";
import { fileService } from "./files/file-service.ts";
import { History } from "./history/history.ts";
import { followResults } from "./history/result-feed.ts";
import { configuredKeys } from "./keys/configured-keys.ts";
import { openKeyService } from "./keys/key-service.ts";
import type { RegistrySettings } from "./settings.ts";

export { type RegistrySettings, registrySettings } from "./settings.ts";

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

  const files = new FileIndex(database, new Results(bus, store), settings.TOOLYARD_RETENTION_DAYS);
  const history = new History(database);
  resources.use(
    await followResults(bus, log, async (jobs) => {
      await Promise.all([files.addProduced(jobs), history.add(jobs)]);
    }),
  );

  const server = resources.use(new RpcServer(settings.TOOLYARD_SERVICE_TOKEN, log));
  serveRegistry(server, {
    files: reportingOutages(fileService(files, store)),
    health: reportingOutages({ Ping: () => database.command({ ping: 1 }) }),
    keys: reportingOutages(await openKeyService(database, bus, configuredKeys(settings))),
  });
  const address = settings.TOOLYARD_REGISTRY_LISTEN;
  const port = await server.listen(address).catch((cause: unknown) => {
    const message = `The registry cannot listen on ${address}. Set TOOLYARD_REGISTRY_LISTEN to a free address.`;
    throw new ToolyardError("unavailable", message, { cause });
  });

  const running = resources.move();
  return { port, [Symbol.asyncDispose]: () => running.disposeAsync() };
}
