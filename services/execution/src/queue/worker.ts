import { setTimeout as sleep } from "node:timers/promises";
import type { Consumer } from "@nats-io/jetstream";
import {
  JOB_VERSIONS,
  JOBS_STREAM,
  openDurable,
  poolConsumer,
  queueName,
  subjects,
  versionOfJobSubject,
} from "@toolyard/jobs";
import { tracing } from "@toolyard/telemetry";
import { Delivery, type DeliveryDependencies } from "./delivery.ts";
import { takeHandovers } from "./handover.ts";
import { traceDelivery } from "./job-spans.ts";
import { LEASE_MS } from "./lease.ts";
import { type QueuedJob, type QueueMessage, readQueuedJob } from "./queued-job.ts";

/** A request for jobs that a restarting server forgets is made again after this long. */
const PULL_EXPIRY_MS = 1000;
const RETRY_MS = 250;

/** Pulls a pool's jobs, only as many as there are places for, so that adding executors is all that scaling takes. */
export class Worker implements AsyncDisposable {
  readonly #dependencies: DeliveryDependencies;
  readonly #stopping = new AbortController();
  readonly #deliveries = new Map<Delivery, Promise<void>>();
  readonly #handovers: Disposable;
  readonly #pulling: Promise<unknown>;

  private constructor(dependencies: DeliveryDependencies, executorId: string, consumers: Consumer[]) {
    this.#dependencies = dependencies;
    this.#pulling = Promise.all(consumers.map((consumer) => this.#pull(consumer)));
    this.#handovers = takeHandovers(dependencies.bus, executorId, (message) => this.#takeHandover(message));
  }

  /** A job of a version that this release does not know is in another queue, where it waits for a newer executor. */
  static async start(dependencies: DeliveryDependencies, executorId: string): Promise<Worker> {
    const queues = JOB_VERSIONS.map((version) => queueName(dependencies.settings.TOOLYARD_POOL, version));
    const consumers = queues.map((queue) =>
      openDurable(dependencies.bus.manager, {
        stream: JOBS_STREAM,
        name: poolConsumer(queue),
        subject: subjects.job({ pool: queue, workspace: "*", keyId: "*" }),
        leaseMs: LEASE_MS,
      }),
    );
    return new Worker(dependencies, executorId, await Promise.all(consumers));
  }

  async #pull(consumer: Consumer): Promise<void> {
    const { capacity, log } = this.#dependencies;
    const { signal } = this.#stopping;
    for (let places = await capacity.available(signal); places > 0; places = await capacity.available(signal)) {
      try {
        // Even a stop lets the request run out: a job already on its way would otherwise wait for its lease to end.
        for await (const message of await consumer.fetch({ max_messages: places, expires: PULL_EXPIRY_MS }))
          this.#deliver(readQueuedJob(message));
      } catch (err) {
        log.warn({ err }, "could not pull jobs");
        await sleep(RETRY_MS);
      }
    }
  }

  /** A draining executor takes only a job that those it already has are waiting for. */
  #takeHandover(message: QueueMessage): boolean {
    const { capacity, containers } = this.#dependencies;
    // The newer executor that offers it keeps it until this one has let go of the container.
    if (!JOB_VERSIONS.includes(versionOfJobSubject(message.subject))) return false;
    const queued = readQueuedJob(message);
    const job = { origin: queued.origin, containerId: queued.envelope.container ?? "", sequence: message.seq };
    if (capacity.isClosed && !containers.isWaitingFor(job)) return false;
    this.#deliver(queued);
    return true;
  }

  #deliver(queued: QueuedJob): void {
    const delivery = new Delivery(this.#dependencies, queued);
    const handled = tracing ? traceDelivery(tracing, queued, () => delivery.handle()) : delivery.handle();
    this.#deliveries.set(
      delivery,
      handled.finally(() => this.#deliveries.delete(delivery)),
    );
  }

  /** Takes no more jobs, and finishes those it has; at the deadline the rest go back to the queue. */
  async [Symbol.asyncDispose](): Promise<void> {
    const { largeJobs, settings } = this.#dependencies;
    this.#stopping.abort();
    largeJobs.stop();
    using handovers = this.#handovers;
    await this.#pulling;
    using _deadline = setTimeout(() => {
      handovers[Symbol.dispose]();
      for (const delivery of this.#deliveries.keys()) delivery.handBack();
    }, settings.TOOLYARD_EXECUTOR_DRAIN_SECONDS * 1000);
    while (this.#deliveries.size > 0) await Promise.all(this.#deliveries.values());
  }
}
