import { ToolyardError } from "@toolyard/errors";
import type { Bus } from "./bus.ts";
import {
  type CompletedEvent,
  completedEventSchema,
  startedEventSchema,
  type Transcript,
  transcriptSchema,
} from "./events.ts";
import { idOfAnotherKey } from "./ids.ts";
import { OutputFeed } from "./output-feed.ts";
import { type Reserve, type Results, sendInParts } from "./results.ts";
import { subjects } from "./subjects.ts";
import { tolerant } from "./tolerant.ts";

export interface WatchOptions {
  /** Aborting ends the watch, which rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
  /** Another key may be sending the same id. Only the result says whose job ran, so the output waits for it. */
  onlyOfKey?: string | undefined;
  onStarted?: (() => void) | undefined;
  /**
   * Gets the whole output in order, each part once; as it is written if the job has `stream_output`.
   * If it returns a promise, the next part waits for that.
   */
  onOutput?: ((text: string) => unknown) | undefined;
  /** Asked before a large result is read. */
  reserve?: Reserve | undefined;
  /** For a job that may have written already. */
  isLate?: boolean | undefined;
  /** For a job with `store: false`, whose transcript can only be caught as it passes. */
  catchesTranscript?: boolean | undefined;
  /** The watch calls this now and then, and ends with what it throws. */
  throwIfOverdue?: (() => void) | undefined;
}

/** An event sent during a reconnection is missed, so the stored results are asked now and then too. */
const POLL_INTERVAL_MS = 2000;

/** Follows one job's events to its result. Make it before the job is sent, so that it misses nothing. */
export class JobWatch implements Disposable {
  readonly #resources = new DisposableStack();
  readonly #completed = Promise.withResolvers<CompletedEvent>();
  readonly #results: Results;
  readonly #workspace: string;
  readonly #jobId: string;
  readonly #options: WatchOptions;
  readonly #transcript: OutputFeed | undefined;
  #output: OutputFeed | undefined;
  /** Set while `onOutput` is not ready for more. */
  #backpressure: Promise<unknown> | undefined;
  /** What `onOutput` has been given: an unbroken start of one attempt's output. */
  #forwarded: { attempt: number; events: number; length: number } | undefined;

  constructor(bus: Bus, results: Results, workspace: string, jobId: string, options: WatchOptions) {
    const { signal, onStarted, onOutput, isLate, catchesTranscript } = options;
    const { promise, resolve, reject } = this.#completed;
    // The watch may end before anyone asks for its result.
    promise.catch(() => {});
    this.#results = results;
    this.#workspace = workspace;
    this.#jobId = jobId;
    this.#options = options;

    const resources = this.#resources;
    resources.use(bus.subscribe(subjects.event(workspace, jobId, "completed"), completedEventSchema, resolve));
    if (onStarted)
      resources.use(bus.subscribe(subjects.event(workspace, jobId, "started"), startedEventSchema, onStarted));
    if (onOutput && !options.onlyOfKey) {
      const subject = subjects.event(workspace, jobId, "output");
      const replay = isLate ? subjects.replay(workspace, jobId) : undefined;
      this.#output = resources.use(OutputFeed.join(bus, subject, replay, () => this.#forward())).feed;
      // The caller may announce the job before it expects any output.
      if (this.#output.pieces.length > 0) resources.use(setImmediate(() => this.#forward()));
    }
    if (catchesTranscript)
      this.#transcript = resources.use(OutputFeed.join(bus, subjects.event(workspace, jobId, "transcript"))).feed;
    resources.defer(() => {
      this.#output = undefined;
    });
    resources.use(setInterval(() => this.poll(), POLL_INTERVAL_MS));

    const abort = (): void => reject(signal?.reason);
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    resources.defer(() => signal?.removeEventListener("abort", abort));
  }

  /** Looks for a result that is there already. */
  async poll(): Promise<void> {
    const stored = await this.#results.find(this.#workspace, this.#jobId).catch(() => undefined);
    if (stored) return this.#completed.resolve(stored);
    await Promise.try(() => this.#options.throwIfOverdue?.()).catch(this.#completed.reject);
  }

  /** Its transcript is null only for a private job whose transcript was missed. */
  async result(): Promise<CompletedEvent> {
    const completed = await this.#completed.promise;
    this.#resources.dispose();
    if (this.#options.onlyOfKey && completed.key_id !== this.#options.onlyOfKey) throw idOfAnotherKey();
    if (this.#forwarded && this.#forwarded.attempt !== completed.attempt) throw interrupted();
    const { onOutput, reserve } = this.#options;
    // A reader that has stopped must not be given memory for the result too.
    await this.#backpressure;
    const result = completed.is_private
      ? { ...completed, transcript: await this.#caughtTranscript(completed.attempt) }
      : await this.#results.withTranscript(this.#workspace, completed, reserve);
    if (onOutput) await sendInParts(result.transcript?.output.slice(this.#forwarded?.length ?? 0) ?? "", onOutput);
    return result;
  }

  async #caughtTranscript(attempt: number): Promise<Transcript | null> {
    const pieces = this.#transcript?.attempt === attempt ? this.#transcript.pieces : [];
    if (pieces.includes(undefined)) return null;
    await this.#options.reserve?.(pieces.reduce((length, piece = "") => length + piece.length, 0));
    try {
      return tolerant(transcriptSchema).parse(JSON.parse(pieces.join("")));
    } catch {
      return null;
    }
  }

  #forward(): void {
    while (this.#output) {
      const { attempt, pieces } = this.#output;
      const forwarded = this.#forwarded ?? { attempt, events: 0, length: 0 };
      if (attempt > forwarded.attempt) this.#completed.reject(interrupted());
      const text = pieces[forwarded.events];
      // After a missed event the rest waits for the result, which has it all.
      if (attempt !== forwarded.attempt || text === undefined || this.#backpressure) return;
      this.#forwarded = { attempt, events: forwarded.events + 1, length: forwarded.length + text.length };
      const sent = this.#options.onOutput?.(text);
      if (!(sent instanceof Promise)) continue;
      this.#backpressure = sent.then(() => {
        this.#backpressure = undefined;
        this.#forward();
      }, this.#completed.reject);
    }
  }

  [Symbol.dispose](): void {
    this.#resources.dispose();
  }
}

function interrupted(): ToolyardError {
  return new ToolyardError("unavailable", "The executor was lost after part of the output had been sent.");
}
