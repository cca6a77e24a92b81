import type { JsMsg } from "@nats-io/jetstream";
import {
  type Bus,
  type CompletedEvent,
  completedEventSchema,
  jobOfSubject,
  openDurable,
  RESULTS_STREAM,
  subjects,
} from "@toolyard/jobs";
import type { Logger } from "@toolyard/logging";

export interface FinishedJob {
  workspace: string;
  result: CompletedEvent;
}

/** Must be idempotent: a batch that fails, or whose registry dies, comes again. */
type Recorder = (jobs: FinishedJob[]) => Promise<void>;

const BATCH_SIZE = 128;
/** How long a result waits for others to share its write. */
const LINGER_MS = 100;
const LEASE_MS = 30_000;
const RETRY_MS = 2000;
const UNREADABLE_RETRY_MS = 60_000;

/** Hands every job's result to `record`, in batches, at least once. Replicas share the work. */
export async function followResults(bus: Bus, log: Logger, record: Recorder): Promise<AsyncDisposable> {
  const consumer = await openDurable(bus.manager, {
    stream: RESULTS_STREAM,
    name: "registry",
    subject: subjects.result("*", "*"),
    leaseMs: LEASE_MS,
  });
  const messages = await consumer.consume({ max_messages: BATCH_SIZE });
  const batch: JsMsg[] = [];
  let linger: NodeJS.Timeout | undefined;
  let writing = Promise.resolve();

  function flush(): Promise<void> {
    clearTimeout(linger);
    linger = undefined;
    writing = writing
      .then(() => write(batch.splice(0), record, log))
      .catch((err: unknown) => log.error({ err }, "could not acknowledge results"));
    return writing;
  }

  async function read(): Promise<void> {
    for await (const message of messages) {
      // Waiting here keeps a backlog in NATS rather than in memory.
      if (batch.push(message) >= BATCH_SIZE) await flush();
      else linger ??= setTimeout(flush, LINGER_MS);
    }
  }
  const reading = read().catch((err: unknown) => log.error({ err }, "stopped recording results"));

  return {
    async [Symbol.asyncDispose]() {
      messages.stop();
      await reading;
      await flush();
    },
  };
}

async function write(messages: JsMsg[], record: Recorder, log: Logger): Promise<void> {
  const jobs = new Map<JsMsg, FinishedJob>();
  for (const message of messages) {
    const { workspace, jobId } = jobOfSubject(message.subject);
    try {
      jobs.set(message, { workspace, result: completedEventSchema.parse(message.json()) });
    } catch {
      // It may come from a newer release, whose registry will read it.
      log.warn({ job_id: jobId }, "cannot read a result");
      message.nak(UNREADABLE_RETRY_MS);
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
