import {
  type Bus,
  envelopeOf,
  jobOfSubject,
  networkClaimOf,
  originOfJobSubject,
  queuedMessages,
  subjects,
} from "@toolyard/jobs";
import type { Logger } from "@toolyard/logging";
import { MiB } from "@toolyard/settings";
import type { Store } from "@toolyard/store";
import { Binary } from "mongodb";
import { z } from "zod";
import type { History, JobRecord, QueueMessage } from "./history.ts";

const POLL_MS = 2000;
const BATCH_SIZE = 500;
const BATCH_BYTES = 8 * MiB;

interface QueuedJob {
  job: JobRecord;
  sequence: number;
  message: QueueMessage;
  /** The message only names an object that holds the job. */
  isStored: boolean;
}

/** The jobs on a subject that have not been acknowledged, queued or running, from a sequence number on. */
export async function* queuedJobs(bus: Bus, subject: string, from: number): AsyncGenerator<QueuedJob> {
  for await (const stored of queuedMessages(bus, subject, from)) {
    const { pool, workspace, keyId: key_id } = originOfJobSubject(stored.subject);
    const { id, label, stored: object } = envelopeOf(stored.string(), stored.seq);
    yield {
      job: { id, label, workspace, pool, key_id, status: "queued", queued_at: stored.time.getTime(), started_at: null },
      sequence: stored.seq,
      isStored: object !== undefined,
      message: { subject: stored.subject, data: new Binary(stored.data) },
    };
  }
}

/**
 * Records the jobs that are queued or running, however they were sent, with what it takes to queue them again. It reads
 * the queue itself, now and then and on demand, so a job that ends at once costs nothing here.
 */
export class QueueFeed implements AsyncDisposable {
  readonly #bus: Bus;
  readonly #history: History;
  readonly #store: Store;
  readonly #resources = new DisposableStack();
  readonly #running: Parameters<History["markRunning"]>[0] = [];
  #position = { reconnections: 0, nextSequence: 1 };
  #reading: Promise<void> = Promise.resolve();
  #waiting: Promise<void> | undefined;

  constructor(bus: Bus, history: History, store: Store, log: Logger) {
    this.#bus = bus;
    this.#history = history;
    this.#store = store;
    const poll = (): unknown =>
      bus.connected && this.catchUp().catch((err: unknown) => log.warn({ err }, "could not read the queue"));
    this.#resources.use(setInterval(poll, POLL_MS));
    this.#resources.use(
      bus.subscribe(subjects.running("*", "*"), z.unknown(), (_, subject) => {
        const { workspace, jobId: id } = jobOfSubject(subject);
        this.#running.push({ workspace, id, started_at: Date.now() });
      }),
    );
    const claims = bus.connection.subscribe(subjects.claim("*", "*"), {
      queue: "registries",
      callback: (error, message) => {
        if (error) return;
        this.#noteClaim(message.subject).catch((err: unknown) => log.warn({ err }, "could not record a claim"));
      },
    });
    this.#resources.defer(() => claims.unsubscribe());
  }

  /** A job that has used the network must not do so again, even if NATS forgets its claim. */
  async #noteClaim(subject: string): Promise<void> {
    const { workspace, jobId: name } = jobOfSubject(subject);
    const [id = ""] = name.split("~");
    if (name !== networkClaimOf(id)) return;
    await this.catchUp();
    await this.#history.markNetworkUsed({ workspace, id });
  }

  /** Resolves once every job that was in the queue at the call is recorded. Callers that overlap share a pass. */
  catchUp(): Promise<void> {
    this.#waiting ??= this.#reading.then(() => {
      this.#waiting = undefined;
      const pass = this.#read();
      this.#reading = pass.catch(() => {});
      return pass;
    });
    return this.#waiting;
  }

  async #read(): Promise<void> {
    const running = this.#running.splice(0);
    const { reconnections } = this.#bus;
    // A server that has lost its latest messages gives their numbers to new ones.
    if (this.#position.reconnections !== reconnections) this.#position = { reconnections, nextSequence: 1 };
    const batch: QueuedJob[] = [];
    let bytes = 0;
    const write = async (): Promise<void> => {
      // A store that is away must not hold up the other jobs.
      if (batch.some(({ isStored }) => isStored)) await this.#store.flush().catch(() => {});
      await this.#history.addQueued(batch);
      for (const { sequence } of batch.splice(0)) this.#position.nextSequence = sequence + 1;
      bytes = 0;
    };
    for await (const queued of queuedJobs(this.#bus, "toolyard.jobs.>", this.#position.nextSequence)) {
      bytes += queued.message.data.length();
      if (batch.push(queued) === BATCH_SIZE || bytes > BATCH_BYTES) await write();
    }
    await write();
    await this.#history.markRunning(running);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#resources.dispose();
    await (this.#waiting ?? this.#reading).catch(() => {});
  }
}
