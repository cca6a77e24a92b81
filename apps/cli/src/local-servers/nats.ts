import { GiB } from "@toolyard/settings";
import { findNatsServer } from "./nats-program.ts";
import { LOOPBACK } from "./ports.ts";
import { type Places, type Recipe, USER } from "./recipe.ts";

export async function natsRecipe(port: number, { folder, cache }: Places): Promise<Recipe> {
  const password = await folder.password("NATS");
  const config = {
    listen: `${LOOPBACK}:${port}`,
    authorization: { user: USER, password },
    // Each stream has its own cap. By default the server refuses one whose cap is more than the disk has free today.
    jetstream: { max_file_store: 1024 * GiB },
  };
  return {
    name: "nats",
    settings: {
      TOOLYARD_NATS_URL: `nats://${LOOPBACK}:${port}`,
      TOOLYARD_NATS_USER: USER,
      TOOLYARD_NATS_PASSWORD: password,
    },
    command: async () => ({
      program: await findNatsServer(cache),
      args: [
        `--config=${await folder.write("nats.conf", JSON.stringify(config, null, 2))}`,
        `--store_dir=${await folder.subfolder("nats")}`,
      ],
    }),
  };
}
