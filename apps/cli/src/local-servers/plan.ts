import { join } from "node:path";
import { ToolyardError } from "@toolyard/errors";
import type { Environment } from "@toolyard/settings";
import { LocalServer } from "./local-server.ts";
import { minioRecipe } from "./minio.ts";
import { mongoRecipe } from "./mongo.ts";
import { natsRecipe } from "./nats.ts";
import { freePort, isListening } from "./ports.ts";
import type { Places } from "./recipe.ts";

const recipesByUrlSetting = {
  TOOLYARD_NATS_URL: natsRecipe,
  TOOLYARD_MONGO_URL: mongoRecipe,
  TOOLYARD_S3_URL: minioRecipe,
};

/** The servers whose URL is not configured, each with a port and its settings, not yet started. */
export async function planLocalServers(environment: Environment, places: Places): Promise<LocalServer[]> {
  const servers: LocalServer[] = [];
  for (const [urlSetting, makeRecipe] of Object.entries(recipesByUrlSetting)) {
    if (environment[urlSetting]) continue;
    const port = await (makeRecipe === natsRecipe ? natsPort(environment) : freePort());
    const recipe = await makeRecipe(port, places);
    servers.push(new LocalServer(recipe, port, join(await places.folder.subfolder("logs"), `${recipe.name}.log`)));
  }
  return servers;
}

/** Publishers outside Toolyard need an address that stays the same. */
async function natsPort({ TOOLYARD_NATS_PORT }: Environment): Promise<number> {
  const port = Number(TOOLYARD_NATS_PORT);
  if (!port) return freePort();
  // Otherwise the port's owner would pass for the server, and be sent its passwords.
  if (!(await isListening(port))) return port;
  throw new ToolyardError("conflict", `Port ${port} is taken. Set TOOLYARD_NATS_PORT to another port, or unset it.`);
}
