import type { MsgRequest, NextMsgRequest } from "@nats-io/jetstream";
import type { QueueState } from "@toolyard/telemetry";
import type { Bus } from "./bus.ts";
import type { Presence } from "./presence.ts";
import { JOBS_STREAM } from "./streams.ts";
import { originOfJobSubject } from "./subjects.ts";

/** What waits in each pool that has ever had an executor. */
export async function readQueues({ manager, connected }: Bus, presence: Presence): Promise<QueueState[]> {
  if (!connected) return [];
  const consumers = await Array.fromAsync(manager.consumers.list(JOBS_STREAM));
  const accepting = presence.list().filter((executor) => executor.accepting);
  return Promise.all(
    consumers.map(async ({ config: { filter_subject = "" }, delivered, num_pending }) => {
      const { pool } = originOfJobSubject(filter_subject);
      // The server takes this form here too, though the client's types allow it only for direct reads.
      const next: NextMsgRequest = { seq: delivered.stream_seq + 1, next_by_subj: filter_subject };
      const oldest = num_pending > 0 ? await manager.streams.getMessage(JOBS_STREAM, next as MsgRequest) : null;
      return {
        pool,
        waitingJobs: num_pending,
        oldestAgeSeconds: oldest ? Math.max(0, Date.now() - oldest.time.getTime()) / 1000 : 0,
        executors: accepting.filter((executor) => executor.pool === pool).length,
      };
    }),
  );
}
