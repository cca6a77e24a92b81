import { statfsSync } from "node:fs";
import { delimiter } from "node:path";
import { ToolyardError } from "@toolyard/errors";
import { MiB, type SettingsOf } from "@toolyard/settings";
import { z } from "zod";

export const diskSettings = {
  TOOLYARD_SERVER_FOLDERS: z
    .string()
    .default("")
    .transform((list) => list.split(delimiter).filter(Boolean))
    .describe("Data folders of servers on this machine, separated by colons, to report a full disk; `up` sets this"),
};

type DiskSettings = SettingsOf<typeof diskSettings>;

/** File systems refuse writes while they still count some blocks as free. */
const MIN_FREE_BYTES = 32 * MiB;

export const DISK_IS_FULL = "The disk that holds Toolyard's data is full. Work goes on once space has been freed.";

export function isDiskFull({ TOOLYARD_SERVER_FOLDERS }: DiskSettings): boolean {
  return TOOLYARD_SERVER_FOLDERS.some((folder) => {
    try {
      const { bsize, bfree, bavail } = statfsSync(folder);
      // Some blocks are reserved for root.
      return bsize * (process.getuid?.() === 0 ? bfree : bavail) < MIN_FREE_BYTES;
    } catch {
      // This runs while another error is being reported, which must still reach the caller.
      return false;
    }
  });
}

/** A server whose disk is full falls silent or crashes, so what it says of itself would not name the cause. */
export function namingFullDisk(error: ToolyardError, settings: DiskSettings): ToolyardError {
  if (!["unavailable", "internal"].includes(error.code) || !isDiskFull(settings)) return error;
  return new ToolyardError("unavailable", DISK_IS_FULL, { cause: error, retryAfterSeconds: 10 });
}
