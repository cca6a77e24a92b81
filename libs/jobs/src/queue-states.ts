import type { ConsumerInfo, MsgRequest, NextMsgRequest } from "@nats-io/jetstream";
import type { QueueState } from "@toolyard/telemetry";
import type { Bus } from "./bus.ts";
import type { Presence } from "./presence.ts";
import { JOBS_STREAM } from "./streams.ts";
import { originOfJobSubject } from "./subjects.ts";

/** The consumers of each pool that has ever had an executor. A pool has one for each version of job. */
export async function consumersByPool({ manager }: Bus): Promise<Map<string, ConsumerInfo[]>> {
  const consumers = await Array.fromAsync(manager.consumers.list(JOBS_STREAM));
  return Map.groupBy(consumers, ({ config }) => originOfJobSubject(config.filter_subject ?? "").pool);
}

/** What waits in each pool that has ever had an executor. */
export async function readQueues(bus: Bus, presence: Presence): Promise<QueueState[]> {
  if (!bus.connected) return [];
  const accepting = presence.list().filter((executor) => executor.accepting);
  return Promise.all(
    [...(await consumersByPool(bus))].map(async ([pool, consumers]) => ({
      pool,
      waitingJobs: consumers.reduce((total, { num_pending }) => total + num_pending, 0),
      oldestAgeSeconds: Math.max(0, ...(await Promise.all(consumers.map((it) => oldestAgeSeconds(bus, it))))),
      executors: accepting.filter((executor) => executor.pool === pool).length,
    })),
  );
}

async function oldestAgeSeconds({ manager }: Bus, { config, delivered, num_pending }: ConsumerInfo): Promise<number> {
  // The server takes this form here too, though the client's types allow it only for direct reads.
  const next: NextMsgRequest = { seq: delivered.stream_seq + 1, next_by_subj: config.filter_subject ?? "" };
  const oldest = num_pending > 0 ? await manager.streams.getMessage(JOBS_STREAM, next as MsgRequest) : null;
  return oldest ? (Date.now() - oldest.time.getTime()) / 1000 : 0;
}
