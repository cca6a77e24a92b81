import { gatewaySettings, startGateway } from "@toolyard/gateway";
import { Bus, busSettings, Results } from "@toolyard/jobs";
import { createLogger } from "@toolyard/logging";
import { parseSettings } from "@toolyard/settings";
import { Store, storeSettings } from "@toolyard/store";
import { MongoClient } from "mongodb";
import { FREE_PORTS, sharedStack } from "../support/index.ts";

export const silent = createLogger("silent");

/** One more gateway on the shared stack, with settings of its own. */
export function extraGateway(overrides = {}, log = silent) {
  return startGateway(parseSettings(gatewaySettings, { ...sharedStack().settings, ...FREE_PORTS, ...overrides }), log);
}

/** Direct connections to the shared stack's servers, to see what the API does not show. */
export async function connectToServers() {
  const { settings } = sharedStack();
  const resources = new AsyncDisposableStack();
  const mongo = resources.use(await MongoClient.connect(settings.TOOLYARD_MONGO_URL));
  const store = resources.use(await Store.open(parseSettings(storeSettings, settings)));
  const bus = resources.use(await Bus.connect(parseSettings(busSettings, settings), "test", silent));
  const results = new Results(bus, store);
  return {
    mongo,
    database: mongo.db("toolyard"),
    store,
    bus,
    results,
    [Symbol.asyncDispose]: () => resources.disposeAsync(),
  };
}

/** An upload's form, with the file before the other fields. */
export function uploadForm(content, name = "a.txt", fields = {}) {
  const form = new FormData();
  form.append("file", new File([content], name));
  for (const [field, value] of Object.entries(fields)) form.append(field, value);
  return form;
}
