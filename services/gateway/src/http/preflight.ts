import {
  containerOf,
  DEFAULT_POOL,
  hasBlocks,
  type Job,
  type JobOrigin,
  requireBlocksWithin,
  requireRunning,
} from "@toolyard/jobs";
import { type Caller, requireScope } from "@toolyard/rpc";
import { generalToolQuery } from "@toolyard/tools";
import type { Gateway } from "../gateway.ts";

/**
 * Checks a job's size, files and tools, which the executor would do too, but only after the job had been accepted.
 * Gives the pool: the one asked for, else that of the job's container or tool.
 */
export async function preflight(
  { settings, registry, tools, containers, jobs }: Gateway,
  caller: Caller,
  job: Job,
  asked?: string | null,
): Promise<JobOrigin> {
  const { workspace, id: key_id } = caller;
  requireScope(caller, [job.kind === "call" ? "chat" : "execute"]);
  requireBlocksWithin(job, settings.TOOLYARD_MAX_BLOCKS);
  if (hasBlocks(job) && job.files.length > 0) await registry.files.GetFiles({ workspace, key_id, ids: job.files });
  let pool = asked ?? undefined;
  const containerId = containerOf(job);
  if (containerId) {
    const container = await containers.get({ workspace, key_id, tool: containerId });
    requireRunning(container, asked);
    pool = container.pool;
  }
  if (job.kind === "call") {
    const tool = await tools.get({
      workspace,
      key_id,
      tool: job.call.tool,
      version: job.call.version,
      tool_type: "code",
    });
    // The executor then runs the version that was live when the caller asked.
    job.call = { ...job.call, tool: tool.id, version: tool.version };
    pool ??= tool.pool || undefined;
  }
  const blocks = hasBlocks(job) ? job.blocks : [];
  for (const { tool, execute } of blocks) {
    const resolved = tool && execute ? await tools.get({ workspace, key_id, ...generalToolQuery(tool) }) : undefined;
    pool ??= resolved?.pool || undefined;
  }
  // A tool that is tied to no pool may run in any, and some ways of calling it cannot name one.
  if (job.kind === "call" || blocks.some(({ tool }) => tool)) pool ??= jobs.presence.defaultPool(workspace);
  return { pool: pool ?? DEFAULT_POOL, workspace, keyId: key_id };
}
