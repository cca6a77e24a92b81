import { ToolyardError } from "@toolyard/errors";
import { idOfAnotherKey, isPending, type Results, tokenSchema } from "@toolyard/jobs";
import { isOperator, type RegistryHandlers, seesOthersJobs } from "@toolyard/rpc";
import { callerOf, document } from "../registry.ts";
import type { History, HistoryFilter } from "./history.ts";
import type { QueueFeed } from "./queue-feed.ts";

export function historyService(history: History, queue: QueueFeed, results: Results): RegistryHandlers["history"] {
  const busOutage = (cause: unknown): never => {
    throw new ToolyardError("unavailable", "The job queue cannot be read.", { cause, retryAfterSeconds: 1 });
  };

  return {
    // A job moves from the queue to the results to the history, so they are asked in that order.
    async FindExecution(request) {
      const caller = callerOf(request);
      const { workspace } = caller;
      if (!tokenSchema.safeParse(request.id).success) return document(null);
      let record = await history.find(workspace, request.id);
      if (!record || isPending(record)) {
        await queue.catchUp().catch(busOutage);
        const result = await results.find(workspace, request.id).catch(busOutage);
        record = result ? { ...result, workspace } : await history.find(workspace, request.id);
      }
      if (!record || seesOthersJobs(caller) || record.key_id === caller.id) return document(record);
      if (!request.is_for_sending) return document(null);
      throw idOfAnotherKey();
    },

    async ListExecutions(request) {
      const caller = callerOf(request);
      const { limit, after, statuses, label, pool, key_id, tool, dead_letters } = request;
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
      return document({ records: records.slice(0, limit), has_more: records.length > limit });
    },
  };
}
