import { ToolyardError } from "@toolyard/errors";
import type { Bus } from "./bus.ts";
import {
  type CompletedEvent,
  completedEventSchema,
  type OutputEvent,
  outputEventSchema,
  startedEventSchema,
  type Transcript,
  transcriptSchema,
} from "./events.ts";
import { idOfAnotherKey } from "./ids.ts";
import type { Results } from "./results.ts";
import { subjects } from "./subjects.ts";

export interface WatchOptions {
  /** Aborting ends the watch, which rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
  /** Another key may be sending the same id. Only the result says whose job ran, so the output waits for it. */
  onlyOfKey?: string | undefined;
  onStarted?: (() => void) | undefined;
  /** Gets the whole output in order, each part once; as it is written if the job has `stream_output`. */
  onOutput?: ((text: string) => void) | undefined;
  /** For a job that may have written already. */
  isLate?: boolean | undefined;
  /** For a job with `store: false`, whose transcript can only be caught as it passes. */
  catchesTranscript?: boolean | undefined;
  /** Asked now and then. What it throws ends the watch. */
  checkHope?: (() => void) | undefined;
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
  readonly #transcriptPieces: OutputEvent[] = [];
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
      const forward = (event: OutputEvent): void => this.#forward(event);
      resources.use(bus.subscribe(subjects.event(workspace, jobId, "output"), outputEventSchema, forward));
      if (isLate) resources.use(bus.ask(subjects.replay(workspace, jobId), outputEventSchema, forward));
    }
    if (catchesTranscript) {
      const subject = subjects.event(workspace, jobId, "transcript");
      resources.use(bus.subscribe(subject, outputEventSchema, (piece) => this.#transcriptPieces.push(piece)));
    }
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
    await Promise.try(() => this.#options.checkHope?.()).catch(this.#completed.reject);
  }

  /** Its transcript is null only for a private job whose transcript was missed. */
  async result(): Promise<CompletedEvent> {
    const completed = await this.#completed.promise;
    this.#resources.dispose();
    if (this.#options.onlyOfKey && completed.key_id !== this.#options.onlyOfKey) throw idOfAnotherKey();
    if (this.#forwarded && this.#forwarded.attempt !== completed.attempt) throw interrupted();
    const result = completed.is_private
      ? { ...completed, transcript: this.#caughtTranscript(completed.attempt) }
      : await this.#results.withTranscript(this.#workspace, completed);
    const rest = result.transcript?.output.slice(this.#forwarded?.length ?? 0);
    if (rest) this.#options.onOutput?.(rest);
    return result;
  }

  #caughtTranscript(attempt: number): Transcript | null {
    // A result that was offered twice was broadcast twice.
    const pieces: string[] = [];
    for (const piece of this.#transcriptPieces) if (piece.attempt === attempt) pieces[piece.sequence] = piece.text;
    try {
      return pieces.includes(undefined as never) ? null : transcriptSchema.parse(JSON.parse(pieces.join("")));
    } catch {
      return null;
    }
  }

  #forward({ attempt, sequence, text }: OutputEvent): void {
    const forwarded = this.#forwarded ?? { attempt, events: 0, length: 0 };
    if (attempt > forwarded.attempt) this.#completed.reject(interrupted());
    // After a missed event the rest waits for the result, which has it all.
    if (attempt !== forwarded.attempt || sequence !== forwarded.events) return;
    this.#forwarded = { attempt, events: sequence + 1, length: forwarded.length + text.length };
    this.#options.onOutput?.(text);
  }

  [Symbol.dispose](): void {
    this.#resources.dispose();
  }
}

function interrupted(): ToolyardError {
  return new ToolyardError("unavailable", "The executor was lost after part of the output had been sent.");
}
