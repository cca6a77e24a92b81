import { setTimeout as sleep } from "node:timers/promises";
import type { Consumer } from "@nats-io/jetstream";
import { JOBS_STREAM, openDurable, poolConsumer, subjects } from "@toolyard/jobs";
import { tracing } from "@toolyard/telemetry";
import { Delivery, type DeliveryContext, LEASE_MS } from "./delivery.ts";
import { type QueuedJob, takeHandovers } from "./handover.ts";
import { traceDelivery } from "./job-spans.ts";
import { LargeJobs } from "./large-jobs.ts";
import type { Room } from "./room.ts";

/** A request for jobs that a restarting server forgets is made again after this long. */
const PULL_EXPIRY_MS = 1000;
const RETRY_MS = 250;

/** Pulls a pool's jobs, only as many as there is room for, so that adding executors is all that scaling takes. */
export class Worker implements AsyncDisposable {
  readonly #context: DeliveryContext;
  readonly #room: Room;
  readonly #largeJobs: LargeJobs;
  readonly #stopping = new AbortController();
  readonly #deliveries = new Map<Delivery, Promise<void>>();
  readonly #handovers: Disposable;
  readonly #pulling: Promise<void>;

  private constructor(context: DeliveryContext, room: Room, consumer: Consumer) {
    this.#context = context;
    this.#room = room;
    this.#largeJobs = new LargeJobs(context.store);
    this.#pulling = this.#pull(consumer);
    this.#handovers = takeHandovers(context.bus, context.executorId, (message) => {
      if (!room.isClosed) this.#accept(message);
      return !room.isClosed;
    });
  }

  static async start(context: DeliveryContext, room: Room): Promise<Worker> {
    const pool = context.settings.TOOLYARD_POOL;
    const consumer = await openDurable(context.bus.manager, {
      stream: JOBS_STREAM,
      name: poolConsumer(pool),
      subject: subjects.job({ pool, workspace: "*", keyId: "*" }),
      leaseMs: LEASE_MS,
    });
    return new Worker(context, room, consumer);
  }

  async #pull(consumer: Consumer): Promise<void> {
    const { signal } = this.#stopping;
    for (let places = await this.#room.available(signal); places > 0; places = await this.#room.available(signal)) {
      try {
        // Even a stop lets the request run out: a job already on its way would otherwise wait for its lease to end.
        for await (const message of await consumer.fetch({ max_messages: places, expires: PULL_EXPIRY_MS }))
          this.#accept(message);
      } catch (err) {
        this.#context.log.warn({ err }, "could not pull jobs");
        await sleep(RETRY_MS);
      }
    }
  }

  #accept(message: QueuedJob): void {
    const delivery = new Delivery(this.#context, message, this.#deliveries.size === 0);
    const handled = this.#handle(message, delivery).finally(() => this.#deliveries.delete(delivery));
    this.#deliveries.set(delivery, handled);
  }

  /** A large job takes no place while it waits for memory, so that small jobs pass it. */
  async #handle(message: QueuedJob, delivery: Delivery): Promise<void> {
    const waiting = this.#largeJobs.awaitTurn(message, this.#stopping.signal);
    using turn = waiting && (await waiting.catch(() => undefined));
    if (waiting && !turn) return message.nak();
    using _place = this.#room.enter();
    await (tracing ? traceDelivery(tracing, message, delivery) : delivery.handle());
  }

  /** Takes no more jobs, and finishes those it has; at the deadline the rest go back to the queue. */
  async [Symbol.asyncDispose](): Promise<void> {
    this.#stopping.abort();
    this.#handovers[Symbol.dispose]();
    await this.#pulling;
    using _deadline = setTimeout(() => {
      for (const delivery of this.#deliveries.keys()) delivery.handBack();
    }, this.#context.settings.TOOLYARD_EXECUTOR_DRAIN_SECONDS * 1000);
    await Promise.all(this.#deliveries.values());
  }
}
