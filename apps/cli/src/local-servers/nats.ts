import { ACCOUNT, BUS_USERS, Bus, busSettings, checkStreams, OPERATOR_USER, servicesAccount } from "@toolyard/jobs";
import { createLogger } from "@toolyard/logging";
import { GiB, machineMemoryBytes, parseSettings } from "@toolyard/settings";
import { NATS_CONFIG_FILE, NATS_PID_FILE, PUBLISHERS_FILE, variableName } from "../nats-accounts.ts";
import { LOOPBACK } from "./ports.ts";
import type { Places, Recipe } from "./recipe.ts";

export async function natsRecipe(port: number, { folder, natsServer }: Places): Promise<Recipe> {
  const password = await folder.password("NATS");
  const passwords = new Map<string, string>();
  for (const user of BUS_USERS) passwords.set(user, await folder.password(`NATS_${variableName(user)}`));
  const account = servicesAccount((user) => passwords.get(user) ?? "");
  // For the operator, who can read every password in the data folder anyway.
  account.users.push({ user: OPERATOR_USER, password });
  const config = async (): Promise<object> => ({
    listen: `${LOOPBACK}:${port}`,
    // Made here, since the server would let the group read it.
    pid_file: await folder.write(NATS_PID_FILE, ""),
    accounts: { [ACCOUNT]: account, ...JSON.parse((await folder.read(PUBLISHERS_FILE)) ?? "{}") },
    // Each stream has its own cap. By default the server refuses one whose cap is more than the disk has free today.
    jetstream: { max_file_store: 1024 * GiB, store_dir: await folder.subfolder("nats") },
  });
  const settings = {
    TOOLYARD_NATS_URL: `nats://${LOOPBACK}:${port}`,
    TOOLYARD_NATS_USER: OPERATOR_USER,
    TOOLYARD_NATS_PASSWORD: password,
  };
  return {
    name: "nats",
    settings,
    async isAlive() {
      await using bus = await Bus.connect(parseSettings(busSettings, settings), "up", createLogger("silent"));
      // Until a registry has made the streams, answering is all that the server can do.
      if ((await bus.manager.getAccountInfo()).streams > 0) await checkStreams(bus.manager);
      return true;
    },
    settingsFor: (service) => ({ TOOLYARD_NATS_USER: service, TOOLYARD_NATS_PASSWORD: passwords.get(service) ?? "" }),
    command: async () => ({
      program: natsServer,
      // Go knows nothing of a container's cap, and lets a heap grow to twice what is in use. Near this it collects sooner.
      env: { GOMEMLIMIT: String(Math.floor(machineMemoryBytes() / 12)) },
      args: [`--config=${await folder.write(NATS_CONFIG_FILE, JSON.stringify(await config(), null, 2))}`],
    }),
  };
}
