import { spawnToolyard, TOOLYARD } from "../support/index.ts";

/** For making a fixture and for opening one. With the default retention its history would be gone in a month. */
export const SETTINGS = {
  TOOLYARD_ADMIN_KEY: "fake-admin-key-of-the-fixtures",
  TOOLYARD_MASTER_KEY: "fake-master-key-of-the-fixtures-0000",
  TOOLYARD_RETENTION_DAYS: "36500",
  TOOLYARD_PRELOAD: "none",
};

export async function toolyard(command: "backup" | "restore", file: string, home: string) {
  const run = await spawnToolyard([...TOOLYARD, command, file], { TOOLYARD_HOME: home });
  if ((await run.exited) !== 0) throw new Error(run.logs());
}
