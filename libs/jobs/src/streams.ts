import {
  AckPolicy,
  type Consumer,
  DiscardPolicy,
  JetStreamApiCodes,
  JetStreamApiError,
  type JetStreamManager,
  RetentionPolicy,
  StorageType,
} from "@nats-io/jetstream";
import { nanos } from "@nats-io/transport-node";
import { ToolyardError } from "@toolyard/errors";
import { countSetting, GiB, type SettingsOf } from "@toolyard/settings";
import pRetry from "p-retry";
import { subjects } from "./subjects.ts";

export const JOBS_STREAM = "TOOLYARD_JOBS";
export const PROMPTS_STREAM = "TOOLYARD_PROMPT_DRAFTS";
export const CONVERSATION_STARTS_STREAM = "TOOLYARD_CALL_STARTS";
export const CLAIMS_STREAM = "TOOLYARD_CLAIMS";
export const RESULTS_STREAM = "TOOLYARD_RESULTS";

export const poolConsumer = (pool: string): string => `pool-${pool}`;

export const streamSettings = {
  TOOLYARD_MAX_JOBS_PER_KEY: countSetting(256, "Jobs that one key may have queued or running in a pool"),
  TOOLYARD_NATS_REPLICAS: countSetting(1, "Copies of each stream; 3 on a NATS cluster"),
  TOOLYARD_MAX_QUEUED_JOBS: countSetting(10_000, "Jobs that may be queued or running; more are refused"),
  TOOLYARD_RESULTS_STREAM_BYTES: countSetting(4 * GiB, "Disk that NATS may use for the last 24 hours of results"),
};

/** For a registry to make the streams, or a cluster to choose a leader. */
const STREAM_WAIT_MS = 60_000;
export const RESULT_LIFETIME_MS = 24 * 3600 * 1000;

/** Makes the streams, or brings them in line with the settings. The registries do this, and may do so at once. */
export async function ensureStreams(
  manager: JetStreamManager,
  settings: SettingsOf<typeof streamSettings>,
): Promise<void> {
  const streams = [
    {
      name: JOBS_STREAM,
      // Publishers' jobs come by way of a registry, which holds each receipt until the job is on disk.
      subjects: [subjects.queuedJob("toolyard.jobs.*.*.*")],
      subject_transform: { src: subjects.queuedJob("toolyard.jobs.>"), dest: "toolyard.jobs.>" },
      republish: { src: "toolyard.jobs.>", dest: subjects.acceptedJob("toolyard.jobs.>") },
      retention: RetentionPolicy.Workqueue,
      // The default would drop the oldest job to make room.
      discard: DiscardPolicy.New,
      max_msgs: settings.TOOLYARD_MAX_QUEUED_JOBS,
      // Each key has a subject of its own, so its quota holds across gateways and for publishers too.
      max_msgs_per_subject: settings.TOOLYARD_MAX_JOBS_PER_KEY,
      discard_new_per_subject: true,
    },
    {
      name: CLAIMS_STREAM,
      subjects: [subjects.claim("*", "*")],
      max_age: nanos(RESULT_LIFETIME_MS),
    },
    {
      name: PROMPTS_STREAM,
      subjects: [subjects.promptDraft("*")],
      retention: RetentionPolicy.Workqueue,
      discard: DiscardPolicy.New,
      max_msgs: settings.TOOLYARD_MAX_QUEUED_JOBS,
    },
    {
      name: CONVERSATION_STARTS_STREAM,
      subjects: [subjects.conversationEvent("*", "*", "call_start")],
      retention: RetentionPolicy.Workqueue,
      // One that makes way is not lost: the call's first chat runs what has not run.
      discard: DiscardPolicy.Old,
      max_msgs: settings.TOOLYARD_MAX_QUEUED_JOBS,
    },
    {
      name: RESULTS_STREAM,
      subjects: [subjects.result("*", "*")],
      // Only a registry removes results, once it has recorded them. Executors wait while the stream is full.
      discard: DiscardPolicy.New,
      max_age: 0,
      max_bytes: settings.TOOLYARD_RESULTS_STREAM_BYTES,
      republish: {
        src: subjects.result("*", "*"),
        dest: subjects.event("{{wildcard(1)}}", "{{wildcard(2)}}", "completed"),
      },
    },
  ];
  await retryAtStart("Cannot make the streams. Is NATS 2.12 or newer, with JetStream?", async () => {
    const existing = await Array.fromAsync(manager.streams.names());
    for (const stream of streams.map((it) => ({ ...it, num_replicas: settings.TOOLYARD_NATS_REPLICAS }))) {
      if (existing.includes(stream.name)) await manager.streams.update(stream.name, stream);
      else await manager.streams.add({ ...stream, storage: StorageType.File });
    }
  });
}

export interface DurableOptions {
  stream: string;
  name: string;
  subject: string;
  /** A message that is neither acknowledged nor renewed for this long goes to another reader. */
  leaseMs: number;
}

/** A consumer that replicas share. Readers count deliveries themselves, since `max_deliver` would drop work silently. */
export async function openDurable(manager: JetStreamManager, options: DurableOptions): Promise<Consumer> {
  const config = {
    durable_name: options.name,
    filter_subject: options.subject,
    ack_policy: AckPolicy.Explicit,
    ack_wait: nanos(options.leaseMs),
    // The default of 1,000 would cap the running jobs of a whole pool.
    max_ack_pending: -1,
    max_waiting: 10_000,
  };
  return retryAtStart(`Cannot read the stream ${options.stream}. Has a registry been started?`, async () => {
    const { consumers } = manager;
    const isNew = await consumers.info(options.stream, options.name).then(() => false, isConsumerMissing);
    let info = await consumers.add(options.stream, config);
    // If a power cut has left a consumer's position without its definition, the next of that name inherits it,
    // and passes over messages. One that a replica has just made and used has a time of activity.
    if (isNew && info.delivered.consumer_seq > 0 && !info.delivered.last_active) {
      await consumers.delete(options.stream, options.name);
      info = await consumers.add(options.stream, config);
    }
    return manager.jetstream().consumers.getConsumerFromInfo(info);
  });
}

function isConsumerMissing(error: unknown): true {
  if (error instanceof JetStreamApiError && error.code === JetStreamApiCodes.ConsumerNotFound) return true;
  throw error;
}

/** Tries until NATS is ready for the operation. At the deadline it fails with the given message. */
function retryAtStart<T>(failure: string, operation: () => Promise<T>): Promise<T> {
  const options = { retries: Number.POSITIVE_INFINITY, minTimeout: 250, factor: 1, maxRetryTime: STREAM_WAIT_MS };
  return pRetry(operation, options).catch((cause: unknown) => {
    throw new ToolyardError("unavailable", `${failure} (${cause})`, { cause });
  });
}
