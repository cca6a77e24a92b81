/** nats-server's accounts: for the server that `up` runs, and as text for an operator's own. */
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ToolyardError } from "@toolyard/errors";
import { ACCOUNT, publisherAccount, servicesAccount, tokenSchema } from "@toolyard/jobs";
import type { Environment } from "@toolyard/settings";
import { CONNECTIONS_FILE, dataFolderPath, newPassword, writePrivately } from "./data-folder.ts";

export const PUBLISHERS_FILE = "nats-publishers.json";
export const NATS_PID_FILE = "nats.pid";
export const NATS_CONFIG_FILE = "nats.conf";
const RELOAD_MS = 300;

export const variableName = (service: string): string => service.toUpperCase().replaceAll("-", "_");

/** `toolyard nats-config` */
export function accountsConfig(): string {
  const account = servicesAccount((user) => `$TOOLYARD_NATS_PASSWORD_${variableName(user)}`);
  // Without quotes, nats-server reads a value from its environment.
  return `accounts: ${JSON.stringify({ [ACCOUNT]: account }, null, 2).replace(/"(\$TOOLYARD_\w+)"/g, "$1")}`;
}

/** `toolyard nats-user`: gives the settings for the publisher. Asking again replaces the password. */
export async function addPublisher(
  environment: Environment,
  workspace: string,
  keyId: string,
  printOnly: boolean,
): Promise<string> {
  if (!/^key-[0-9a-f]{32}$/.test(keyId) || !tokenSchema.safeParse(workspace).success) {
    throw new ToolyardError(
      "invalid_request",
      "Give the workspace and the key's id (key-...), as POST /v1/keys answers them.",
    );
  }
  const password = newPassword();
  const accounts = { [`PUBLISHER_${keyId}`]: publisherAccount({ workspace, keyId }, password) };
  if (printOnly) return JSON.stringify(accounts, null, 2).slice(1, -1);

  const home = dataFolderPath(environment);
  const read = (name: string): Promise<string> => readFile(join(home, name), "utf8");
  const [, pid, config] = await Promise.all([CONNECTIONS_FILE, NATS_PID_FILE, NATS_CONFIG_FILE].map(read)).catch(() => {
    throw new ToolyardError(
      "unavailable",
      `\`toolyard up\` is not running NATS on ${home}. For a server of your own, add --print.`,
    );
  });
  const known = JSON.parse(await read(PUBLISHERS_FILE).catch(() => "{}"));
  await writePrivately(join(home, PUBLISHERS_FILE), JSON.stringify({ ...known, ...accounts }));
  const current = JSON.parse(config ?? "");
  await writePrivately(
    join(home, NATS_CONFIG_FILE),
    JSON.stringify({ ...current, accounts: { ...current.accounts, ...accounts } }, null, 2),
  );
  // nats-server (2.9 to 2.15) connects a new account's imports only at the second reload.
  for (let reloads = 0; reloads < 2; reloads++) {
    process.kill(Number(pid), "SIGHUP");
    await sleep(RELOAD_MS);
  }
  const subject = `toolyard.jobs.default.${workspace}.${keyId}`;
  return `NATS_URL=nats://${current.listen}\nNATS_USER=${keyId}\nNATS_PASSWORD=${password}\nJOBS_SUBJECT=${subject}`;
}
