import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { MiB, machineMemoryBytes } from "@toolyard/settings";

const CHECK_INTERVAL_MS = 500;
/** A collection stops the process for a moment, so it must be worth that. */
const LEAST_GROWTH_BYTES = 64 * MiB;

/**
 * V8 takes the machine's memory for its own, and keeps what large requests have left behind. The servers and the
 * sandboxes need it too, so past a quarter of it this process collects all that it can and gives it back.
 */
export function returnUnusedMemory(): Disposable {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc") as (options: object) => void;
  const fairBytes = machineMemoryBytes() / 4;
  let leastBytes = 0;
  return setInterval(() => {
    const bytes = process.memoryUsage.rss();
    leastBytes = Math.min(leastBytes, bytes);
    if (bytes < Math.max(fairBytes, leastBytes + LEAST_GROWTH_BYTES)) return;
    collect({ type: "major", execution: "sync", flavor: "last-resort" });
    leastBytes = process.memoryUsage.rss();
  }, CHECK_INTERVAL_MS);
}
