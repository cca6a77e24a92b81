import { ToolyardError } from "@toolyard/errors";
import { idOfAnotherKey, isPending, type Results, tokenSchema } from "@toolyard/jobs";
import { isOperator, type RegistryHandlers, seesOthersJobs } from "@toolyard/rpc";
import type { History, HistoryFilter, JobRecord } from "./history.ts";
import type { QueueFeed } from "./queue-feed.ts";
import type { Recorder } from "./result-feed.ts";

export interface JobSources {
  history: History;
  queue: QueueFeed;
  results: Results;
  record: Recorder;
}

/**
 * Whatever this finds is in MongoDB by then, so a caller who is told of it can come back for it after a power cut.
 * A job moves from the queue to the results to the history, so they are asked in that order.
 */
export async function findJob(
  { history, queue, results, record }: JobSources,
  workspace: string,
  id: string,
): Promise<JobRecord | null> {
  const known = await history.find(workspace, id);
  if (known && !isPending(known)) return known;
  await queue.catchUp().catch(busOutage);
  const result = await results.find(workspace, id).catch(busOutage);
  if (!result) return history.find(workspace, id);
  await record([{ workspace, result }]);
  return { ...result, workspace };
}

function busOutage(cause: unknown): never {
  throw new ToolyardError("unavailable", "The job queue cannot be read.", { cause, retryAfterSeconds: 1 });
}

export function historyService(sources: JobSources): RegistryHandlers["history"] {
  const { history, queue } = sources;
  return {
    async FindExecution({ caller, id, is_for_sending }) {
      if (!tokenSchema.safeParse(id).success) return { record: null };
      const record = await findJob(sources, caller.workspace, id);
      if (!record || seesOthersJobs(caller) || record.key_id === caller.id) return { record };
      if (!is_for_sending) return { record: null };
      throw idOfAnotherKey();
    },

    async ListExecutions({ caller, limit, after, statuses, label, pool, key_id, tool, dead_letters }) {
      const filter = {
        ...(!(dead_letters && isOperator(caller)) && { workspace: caller.workspace }),
        ...(dead_letters && { is_dead_letter: true }),
        ...(statuses.length > 0 && { status: { $in: statuses } }),
        ...(label !== undefined && { label }),
        ...(pool && { pool }),
        ...(tool && { "tools.name": tool }),
        ...(seesOthersJobs(caller) ? key_id && { key_id } : { key_id: caller.id }),
      };
      await queue.catchUp().catch(() => {});
      const records = await history.list(filter as HistoryFilter, after, limit + 1, dead_letters);
      return { records: records.slice(0, limit), has_more: records.length > limit };
    },
  };
}
