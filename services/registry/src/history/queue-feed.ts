import type { MsgRequest } from "@nats-io/jetstream";
import { type Bus, envelopeOf, JOBS_STREAM, jobOfSubject, originOfJobSubject, subjects } from "@toolyard/jobs";
import type { Logger } from "@toolyard/logging";
import { z } from "zod";
import type { History, JobRecord } from "./history.ts";

const POLL_MS = 2000;
const BATCH_SIZE = 500;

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
      while (jobs.length < BATCH_SIZE) {
        const next = { seq: sequence, next_by_subj: "toolyard.jobs.>" };
        const message = await this.#bus.manager.streams.getMessage(JOBS_STREAM, next as MsgRequest);
        if (!message) break;
        sequence = message.seq + 1;
        const { pool, workspace, keyId } = originOfJobSubject(message.subject);
        const { id, label } = envelopeOf(message.string(), message.seq);
        jobs.push({
          id,
          label,
          workspace,
          pool,
          key_id: keyId,
          status: "queued",
          queued_at: message.time.getTime(),
          started_at: null,
        });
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
