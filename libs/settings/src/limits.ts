import { totalmem } from "node:os";
import { countSetting } from "./parse.ts";

export const KiB = 1024;
export const MiB = 1024 * KiB;
export const GiB = 1024 * MiB;

/** Limits that more than one service enforces, so that they must be set alike everywhere. */
export const sharedLimits = {
  TOOLYARD_MAX_REQUEST_BYTES: countSetting(16 * MiB, "The largest request or job"),
  TOOLYARD_MAX_BLOCKS: countSetting(256, "The most code blocks in a request"),
  TOOLYARD_MAX_FILE_BYTES: countSetting(512 * MiB, "The largest file, uploaded or produced"),
  TOOLYARD_RETENTION_DAYS: countSetting(30, "How long produced files and the history are kept"),
};

/** The machine's memory, or the cap of this process's container. */
export function machineMemoryBytes(): number {
  return Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
}

/** A size as people write it, for messages that name a limit. */
export function formatBytes(bytes: number): string {
  for (const [unit, size] of Object.entries({ GiB, MiB, KiB })) {
    if (bytes >= size) return `${Number((bytes / size).toFixed(1))} ${unit}`;
  }
  return `${bytes} bytes`;
}
