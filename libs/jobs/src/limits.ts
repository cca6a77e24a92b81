/** The limits that admission holds a job to. */
import { ToolyardError } from "@toolyard/errors";
import { formatBytes } from "@toolyard/settings";
import { hasBlocks, type Job } from "./job.ts";

export function requireLimitsWithin({ limits }: Job, ofPool: { memory_bytes: number; output_bytes: number }): void {
  for (const name of ["memory_bytes", "output_bytes"] as const) {
    if ((limits?.[name] ?? 0) <= ofPool[name]) continue;
    const param = `limits.${name}`;
    const message = `${param} is above this pool's limit of ${formatBytes(ofPool[name])}.`;
    throw new ToolyardError("invalid_request", message, { param });
  }
}

export function requireBlocksWithin(job: Job, maxBlocks: number): void {
  if (!hasBlocks(job) || job.blocks.length <= maxBlocks) return;
  const message = `The job has more than ${maxBlocks} blocks (TOOLYARD_MAX_BLOCKS).`;
  throw new ToolyardError("too_large", message, { param: "blocks" });
}
