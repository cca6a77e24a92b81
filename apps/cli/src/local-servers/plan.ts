import { join } from "node:path";
import type { Environment } from "@toolyard/settings";
import { LocalServer } from "./local-server.ts";
import { minioRecipe } from "./minio.ts";
import { mongoRecipe } from "./mongo.ts";
import { natsRecipe } from "./nats.ts";
import { freePort } from "./ports.ts";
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
    // Publishers outside Toolyard need an address that stays the same.
    const port = (makeRecipe === natsRecipe && Number(environment.TOOLYARD_NATS_PORT)) || (await freePort());
    const recipe = await makeRecipe(port, places);
    servers.push(new LocalServer(recipe, port, join(await places.folder.subfolder("logs"), `${recipe.name}.log`)));
  }
  return servers;
}
