import { type Bus, JOBS_STREAM, type JobOrigin, queuedMessages, type Results, subjects } from "@toolyard/jobs";
import { type AcceptedJob, type AcceptedJobs, readAcceptedJob } from "./accepted-jobs.ts";

export interface OrderSources {
  bus: Bus;
  results: Results;
  acceptedJobs: AcceptedJobs;
}

/**
 * The unfinished jobs of a held container, wherever they are: on their way here, waiting to be tried again, or with an
 * executor that has died. Their order is that of their sequence numbers in the queue, which keeps each job until it has
 * ended. A new holder reads the queue, and from then on hears of each job as it is accepted, which costs no round trip.
 */
export class JobOrder implements Disposable {
  readonly #sources: OrderSources;
  readonly #origin: JobOrigin;
  readonly #containerId: string;
  readonly #listening: Disposable;
  /** The jobs' ids, by their sequence numbers. */
  readonly #unfinished = new Map<number, string>();
  /** The queue has been read up to this sequence number. */
  #readUpTo = 0;
  /** Every job of the workspace in this range of sequence numbers has been heard of. */
  #heard: { first: number; last: number } | undefined;
  #reconnections: number;

  constructor(sources: OrderSources, origin: JobOrigin, containerId: string) {
    this.#sources = sources;
    this.#origin = origin;
    this.#containerId = containerId;
    this.#reconnections = sources.bus.reconnections;
    this.#listening = sources.acceptedJobs.listen(origin.workspace, (job) => {
      this.#heard = { first: this.#heard?.first ?? job.sequence, last: job.sequence };
      this.#add(job);
    });
  }

  /** Gives the sequence number of the first job that must end before this one starts, if there is one. */
  async findEarlier(sequence: number): Promise<number | undefined> {
    await this.#catchUp(sequence);
    const earlier = [...this.#unfinished].filter(([other]) => other < sequence).sort(([a], [b]) => a - b);
    for (const [other, id] of earlier) {
      if (await this.#isUnfinished(other, id)) return other;
      this.remove(other);
    }
    return undefined;
  }

  /** Notes that a job has its result, so that the next one need not ask. */
  remove(sequence: number): void {
    this.#unfinished.delete(sequence);
  }

  #add({ pool, sequence, id, container }: AcceptedJob): void {
    if (container === this.#containerId && pool === this.#origin.pool) this.#unfinished.set(sequence, id);
  }

  async #catchUp(sequence: number): Promise<void> {
    const { bus } = this.#sources;
    // Jobs were missed while the connection was down, and a server that has lost jobs gives their numbers to new ones.
    if (this.#reconnections !== bus.reconnections) {
      this.#reconnections = bus.reconnections;
      this.#unfinished.clear();
      this.#readUpTo = 0;
      this.#heard = undefined;
    }
    if (this.#heard && this.#heard.first <= this.#readUpTo + 1)
      this.#readUpTo = Math.max(this.#readUpTo, this.#heard.last);
    if (sequence <= this.#readUpTo) return;
    for await (const message of queuedMessages(
      bus,
      subjects.job({ ...this.#origin, pool: "*", keyId: "*" }),
      this.#readUpTo + 1,
    )) {
      this.#add(readAcceptedJob(message.subject, message.string(), message.seq));
      this.#readUpTo = message.seq;
      if (message.seq >= sequence) break;
    }
  }

  /** A job can end without coming here: it may be cancelled, be a copy of another, or run out of attempts. */
  async #isUnfinished(sequence: number, id: string): Promise<boolean> {
    const { bus, results } = this.#sources;
    if (await results.find(this.#origin.workspace, id)) return false;
    return (await bus.manager.streams.getMessage(JOBS_STREAM, { seq: sequence })) !== null;
  }

  [Symbol.dispose](): void {
    this.#listening[Symbol.dispose]();
  }
}
