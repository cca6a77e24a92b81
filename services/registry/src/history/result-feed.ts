import { setTimeout } from "node:timers/promises";
import type { JsMsg } from "@nats-io/jetstream";
import {
  type Bus,
  type CompletedEvent,
  completedEventSchema,
  jobOfSubject,
  openDurable,
  RESULTS_STREAM,
  STORED_JOB_HEADER,
  subjects,
  tolerant,
} from "@toolyard/jobs";
import type { Logger } from "@toolyard/logging";
import { trimResults } from "./result-retention.ts";

export interface FinishedJob {
  workspace: string;
  result: CompletedEvent;
  /** The object that holds a large job, to be removed once the result is recorded. */
  storedJob?: string | undefined;
}

/** Must be idempotent: a batch that fails, or whose registry dies, comes again. */
export type Recorder = (jobs: FinishedJob[]) => Promise<void>;

const BATCH_SIZE = 256;
/** Results that were pushed would compete with their own way to the client, and would share fewer writes. */
const POLL_MS = 250;
const IDLE_POLL_MS = 1000;
const IDLE_AFTER_MS = 5000;
const LEASE_MS = 30_000;
const RETRY_MS = 2000;
const UNREADABLE_RETRY_MS = 60_000;
/** A result that is not recorded keeps all later ones in the stream, so one that nobody can read is given up. */
const UNREADABLE_DELIVERIES = 60;
const IDLE_TRIM_MS = 60_000;

/** Hands every job's result to `record`, in batches, at least once. Replicas share the work. */
export async function followResults(bus: Bus, log: Logger, record: Recorder): Promise<AsyncDisposable> {
  const consumer = await openDurable(bus.manager, {
    stream: RESULTS_STREAM,
    name: "registry",
    subject: subjects.result("*", "*"),
    leaseMs: LEASE_MS,
  });
  const stopping = new AbortController();
  let lastResultAt = performance.now();
  let trimmedAt = performance.now();

  /** Returns whether more are waiting. */
  async function takeBatch(): Promise<boolean> {
    const { num_pending, num_ack_pending, ack_floor, delivered } = await consumer.info();
    const now = performance.now();
    if (now - lastResultAt < IDLE_AFTER_MS || now - trimmedAt > IDLE_TRIM_MS) {
      await trimResults(bus, (num_ack_pending > 0 ? ack_floor : delivered).stream_seq);
      trimmedAt = now;
    }
    const count = Math.min(num_pending || num_ack_pending, BATCH_SIZE);
    if (count === 0) return false;
    lastResultAt = performance.now();
    await write(await Array.fromAsync(await consumer.fetch({ max_messages: count, expires: 1000 })), record, log);
    return num_pending > BATCH_SIZE;
  }

  async function follow(): Promise<void> {
    const { signal } = stopping;
    for (let isLast = false; !isLast; ) {
      isLast = signal.aborted;
      const hasMore =
        bus.connected && (await takeBatch().catch((err: unknown) => log.warn({ err }, "could not read results")));
      const pauseMs = performance.now() - lastResultAt > IDLE_AFTER_MS ? IDLE_POLL_MS : POLL_MS;
      if (!hasMore) await setTimeout(pauseMs, undefined, { signal }).catch(() => {});
    }
  }
  const following = follow();

  return {
    async [Symbol.asyncDispose]() {
      stopping.abort();
      await following;
    },
  };
}

async function write(messages: JsMsg[], record: Recorder, log: Logger): Promise<void> {
  const jobs = new Map<JsMsg, FinishedJob>();
  for (const message of messages) {
    const { workspace, jobId } = jobOfSubject(message.subject);
    try {
      const storedJob = message.headers?.get(STORED_JOB_HEADER);
      jobs.set(message, { workspace, result: tolerant(completedEventSchema).parse(message.json()), storedJob });
    } catch {
      // A registry of another release may be able to read it.
      log.warn({ job_id: jobId }, "cannot read a result");
      if (message.info.deliveryCount < UNREADABLE_DELIVERIES) message.nak(UNREADABLE_RETRY_MS);
      else message.term();
    }
  }
  try {
    await record([...jobs.values()]);
  } catch (error) {
    // Not the error itself: a failed write carries its documents, and they hold code and output.
    log.error({ problem: String(error), results: jobs.size }, "could not record results; they will come again");
    for (const message of jobs.keys()) message.nak(RETRY_MS);
    return;
  }
  for (const message of jobs.keys()) message.ack();
}
