import {
  AckPolicy,
  type Consumer,
  DiscardPolicy,
  type JetStreamManager,
  RetentionPolicy,
  StorageType,
} from "@nats-io/jetstream";
import { nanos } from "@nats-io/transport-node";
import { countSetting, GiB, type SettingsOf } from "@toolyard/settings";
import { subjects } from "./subjects.ts";

export const JOBS_STREAM = "TOOLYARD_JOBS";
export const PROMPTS_STREAM = "TOOLYARD_PROMPT_DRAFTS";
export const RESULTS_STREAM = "TOOLYARD_RESULTS";

export const streamSettings = {
  TOOLYARD_MAX_QUEUED_JOBS: countSetting(10_000, "Jobs that may be queued or running; more are refused"),
  TOOLYARD_RESULTS_STREAM_BYTES: countSetting(4 * GiB, "Disk that NATS may use for the last 24 hours of results"),
};

const RESULT_LIFETIME_MS = 24 * 3600 * 1000;

/** Makes the streams, or brings them in line with the settings. Any number of services may do so at once. */
export async function ensureStreams(
  manager: JetStreamManager,
  settings: SettingsOf<typeof streamSettings>,
): Promise<void> {
  const streams = [
    {
      name: JOBS_STREAM,
      subjects: [subjects.job({ pool: "*", workspace: "*", keyId: "*" })],
      retention: RetentionPolicy.Workqueue,
      // The default would drop the oldest job to make room.
      discard: DiscardPolicy.New,
      max_msgs: settings.TOOLYARD_MAX_QUEUED_JOBS,
    },
    {
      name: PROMPTS_STREAM,
      subjects: [subjects.promptDraft("*")],
      retention: RetentionPolicy.Workqueue,
      discard: DiscardPolicy.New,
      max_msgs: settings.TOOLYARD_MAX_QUEUED_JOBS,
    },
    {
      name: RESULTS_STREAM,
      subjects: [subjects.result("*", "*")],
      // Refusing results would stop every job. The oldest are in the history long before they make way.
      discard: DiscardPolicy.Old,
      max_age: nanos(RESULT_LIFETIME_MS),
      max_bytes: settings.TOOLYARD_RESULTS_STREAM_BYTES,
      republish: {
        src: subjects.result("*", "*"),
        dest: subjects.event("{{wildcard(1)}}", "{{wildcard(2)}}", "completed"),
      },
    },
  ];
  const existing = await Array.fromAsync(manager.streams.names());
  for (const stream of streams) {
    if (existing.includes(stream.name)) await manager.streams.update(stream.name, stream);
    else await manager.streams.add({ ...stream, storage: StorageType.File });
  }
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
  const info = await manager.consumers.add(options.stream, {
    durable_name: options.name,
    filter_subject: options.subject,
    ack_policy: AckPolicy.Explicit,
    ack_wait: nanos(options.leaseMs),
    // The default of 1,000 would cap the running jobs of a whole pool.
    max_ack_pending: -1,
    max_waiting: 10_000,
  });
  return manager.jetstream().consumers.getConsumerFromInfo(info);
}
