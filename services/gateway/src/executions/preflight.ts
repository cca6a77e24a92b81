import { DEFAULT_POOL, type Job, type JobOrigin, requireBlocksWithin, requireRunning } from "@toolyard/jobs";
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
  requireScope(caller, [job.call ? "chat" : "execute"]);
  requireBlocksWithin(job, settings.TOOLYARD_MAX_BLOCKS);
  if (job.files.length > 0) await registry.files.GetFiles({ workspace, key_id, ids: job.files });
  let pool = asked ?? undefined;
  if (job.container) {
    const container = await containers.get({ workspace, key_id, tool: job.container });
    requireRunning(container, asked);
    pool = container.pool;
  }
  if (job.call) {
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
  for (const { tool, execute } of job.blocks ?? []) {
    const resolved = tool && execute ? await tools.get({ workspace, key_id, ...generalToolQuery(tool) }) : undefined;
    pool ??= resolved?.pool || undefined;
  }
  // A tool that is tied to no pool may run in any, and some ways of calling it cannot name one.
  if (job.call || job.blocks?.some(({ tool }) => tool)) pool ??= jobs.presence.defaultPool(workspace);
  return { pool: pool ?? DEFAULT_POOL, workspace, keyId: key_id };
}
