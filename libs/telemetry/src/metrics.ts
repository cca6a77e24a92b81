import type { BatchObservableCallback, Histogram, Observable } from "@opentelemetry/api";
import { PrometheusSerializer } from "@opentelemetry/exporter-prometheus";
import { AggregationTemporality, InstrumentType, MeterProvider, MetricReader } from "@opentelemetry/sdk-metrics";
import type { Logger } from "@toolyard/logging";

export interface QueueState {
  pool: string;
  waitingJobs: number;
  oldestAgeSeconds: number;
  executors: number;
}

interface FinishedJob {
  pool: string;
  status: string;
  queued_at: number;
  started_at: number | null;
  finished_at: number;
}

const SECONDS_BUCKETS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800];
/** A scrape must still give the process's own figures while NATS is away. */
const OBSERVE_TIMEOUT_MS = 2000;

class ScrapeReader extends MetricReader {
  constructor() {
    super({
      // A gauge that could not be read must be absent, rather than repeat its last value.
      aggregationTemporalitySelector: (type) =>
        type === InstrumentType.OBSERVABLE_GAUGE ? AggregationTemporality.DELTA : AggregationTemporality.CUMULATIVE,
    });
  }
  protected async onForceFlush(): Promise<void> {}
  protected async onShutdown(): Promise<void> {}
}

/** Every metric of a process. No label holds a workspace, a key or a client's text, so the series stay few. */
export class Metrics {
  readonly #log: Logger;
  readonly #reader = new ScrapeReader();
  readonly #serializer = new PrometheusSerializer("toolyard", false, undefined, true, true);
  readonly #meter = new MeterProvider({ readers: [this.#reader] }).getMeter("toolyard");
  readonly #jobs = this.#meter.createCounter("jobs", { description: "Jobs that this executor ended" });
  readonly #spares = this.#meter.createCounter("spares", { description: "Sandboxes taken: ready (hit) or waited for" });
  readonly #requests = this.#meter.createCounter("http_requests", { description: "HTTP requests that have ended" });
  readonly #waitTime = this.#histogram("job_wait_seconds", "From entering the queue to the start of the last attempt");
  readonly #runTime = this.#histogram("job_run_seconds", "From the start of the last attempt to the result");
  readonly #requestTime = this.#histogram("http_request_seconds", "From a request's headers to the end of its answer");

  constructor(log: Logger) {
    this.#log = log;
  }

  countJob({ pool, status, queued_at, started_at, finished_at }: FinishedJob): void {
    this.#jobs.add(1, { pool, status });
    if (started_at === null) return;
    // The queue's clock may be ahead of the executor's.
    this.#waitTime.record(Math.max(0, started_at - queued_at) / 1000, { pool });
    this.#runTime.record((finished_at - started_at) / 1000, { pool });
  }

  countSpare(wasReady: boolean): void {
    this.#spares.add(1, { result: wasReady ? "hit" : "miss" });
  }

  /** There is no route for an unknown path, and no status if the client left first. */
  countRequest(method: string, route = "unknown", status: number | undefined, elapsedMs: number): void {
    this.#requests.add(1, { method, route, status: status ?? "none" });
    this.#requestTime.record(elapsedMs / 1000, { route });
  }

  /** `statuses` are all the ways that a job can end. */
  watchExecutor(pool: string, statuses: readonly string[], runningJobs: () => number): Disposable {
    // Prometheus sees no increase in a series that begins at 1, and so would miss the first lost job.
    for (const status of statuses) this.#jobs.add(0, { pool, status });
    for (const result of ["hit", "miss"]) this.#spares.add(0, { result });
    const running = this.#gauge("running_jobs", "Jobs that this executor holds");
    return this.#atScrape([running], (seen) => seen.observe(running, runningJobs(), { pool }));
  }

  watchQueues(read: () => Promise<QueueState[]>): Disposable {
    const depth = this.#gauge("queue_depth", "Jobs that no executor has taken yet");
    const age = this.#gauge("queue_oldest_age_seconds", "How long the oldest of those has waited");
    const executors = this.#gauge("executors", "Executors that accept jobs");
    return this.#atScrape([depth, age, executors], async (seen) => {
      for (const { pool, ...queue } of await read()) {
        seen.observe(depth, queue.waitingJobs, { pool });
        seen.observe(age, queue.oldestAgeSeconds, { pool });
        seen.observe(executors, queue.executors, { pool });
      }
    });
  }

  /** In Prometheus's text format. */
  async scrape(): Promise<string> {
    const { resourceMetrics, errors } = await this.#reader.collect({ timeoutMillis: OBSERVE_TIMEOUT_MS });
    for (const err of errors) this.#log.warn({ err }, "could not read a metric");
    return this.#serializer.serialize(resourceMetrics);
  }

  #histogram(name: string, description: string): Histogram {
    return this.#meter.createHistogram(name, { description, advice: { explicitBucketBoundaries: SECONDS_BUCKETS } });
  }

  #gauge(name: string, description: string): Observable {
    return this.#meter.createObservableGauge(name, { description });
  }

  #atScrape(gauges: Observable[], observe: BatchObservableCallback): Disposable {
    this.#meter.addBatchObservableCallback(observe, gauges);
    return { [Symbol.dispose]: () => this.#meter.removeBatchObservableCallback(observe, gauges) };
  }
}
