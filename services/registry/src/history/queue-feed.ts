import type { MsgRequest } from "@nats-io/jetstream";
import { type Bus, envelopeOf, JOBS_STREAM, jobOfSubject, originOfJobSubject, subjects } from "@toolyard/jobs";
import type { Logger } from "@toolyard/logging";
import { z } from "zod";
import type { History, JobRecord } from "./history.ts";

const POLL_MS = 2000;
const BATCH_SIZE = 500;

/** The jobs on a subject that have not been acknowledged, queued or running, from a sequence number on. */
export async function* queuedJobs(
  bus: Bus,
  subject: string,
  from: number,
): AsyncGenerator<{ job: JobRecord; sequence: number }> {
  for (let seq = from; ; ) {
    const message = await bus.manager.streams.getMessage(JOBS_STREAM, { seq, next_by_subj: subject } as MsgRequest);
    if (!message) return;
    seq = message.seq + 1;
    const { pool, workspace, keyId: key_id } = originOfJobSubject(message.subject);
    const { id, label } = envelopeOf(message.string(), message.seq);
    const queued_at = message.time.getTime();
    yield {
      job: { id, label, workspace, pool, key_id, status: "queued", queued_at, started_at: null },
      sequence: message.seq,
    };
  }
}

/**
 * Records the jobs that are queued or running, however they were sent. It reads the queue itself, now and then and on
 * demand, so a job that ends at once costs nothing here.
 */
export class QueueFeed implements AsyncDisposable {
  readonly #bus: Bus;
  readonly #history: History;
  readonly #resources = new DisposableStack();
  readonly #running: Parameters<History["markRunning"]>[0] = [];
  #nextSequence = 1;
  #reading: Promise<void> = Promise.resolve();
  #waiting: Promise<void> | undefined;

  constructor(bus: Bus, history: History, log: Logger) {
    this.#bus = bus;
    this.#history = history;
    const poll = (): unknown =>
      bus.connected && this.catchUp().catch((err: unknown) => log.warn({ err }, "could not read the queue"));
    this.#resources.use(setInterval(poll, POLL_MS));
    this.#resources.use(
      bus.subscribe(subjects.running("*", "*"), z.unknown(), (_, subject) => {
        const { workspace, jobId: id } = jobOfSubject(subject);
        this.#running.push({ workspace, id, started_at: Date.now() });
      }),
    );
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
    for (let isFull = true; isFull; ) {
      const jobs: JobRecord[] = [];
      let sequence = this.#nextSequence;
      for await (const queued of queuedJobs(this.#bus, "toolyard.jobs.>", sequence)) {
        sequence = queued.sequence + 1;
        if (jobs.push(queued.job) === BATCH_SIZE) break;
      }
      await this.#history.addQueued(jobs);
      this.#nextSequence = sequence;
      isFull = jobs.length === BATCH_SIZE;
    }
    await this.#history.markRunning(running);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#resources.dispose();
    await (this.#waiting ?? this.#reading).catch(() => {});
  }
}
