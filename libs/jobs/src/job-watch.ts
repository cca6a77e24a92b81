import { ToolyardError } from "@toolyard/errors";
import type { Bus } from "./bus.ts";
import {
  type CompletedEvent,
  completedEventSchema,
  type JobResult,
  type OutputEvent,
  outputEventSchema,
} from "./events.ts";
import type { Results } from "./results.ts";
import { subjects } from "./subjects.ts";

export interface WatchOptions {
  signal?: AbortSignal | undefined;
  onOutput?: ((text: string) => void) | undefined;
  patienceMs: number;
}

/** An event sent during a reconnection is missed, so the stored results are asked now and then too. */
const POLL_INTERVAL_MS = 2000;

/** Follows one job's events to its result. Make it before the job is sent, so that it misses nothing. */
export class JobWatch implements Disposable {
  readonly #resources = new DisposableStack();
  readonly #completed = Promise.withResolvers<CompletedEvent>();
  readonly #results: Results;
  readonly #workspace: string;
  readonly #onOutput: WatchOptions["onOutput"];
  /** What `onOutput` has been given: an unbroken start of one attempt's output. */
  #forwarded: { attempt: number; events: number; length: number } | undefined;

  constructor(bus: Bus, results: Results, workspace: string, jobId: string, options: WatchOptions) {
    const { signal, onOutput, patienceMs } = options;
    const { promise, resolve, reject } = this.#completed;
    // The watch may end before anyone asks for its result.
    promise.catch(() => {});
    this.#results = results;
    this.#workspace = workspace;
    this.#onOutput = onOutput;

    this.#resources.use(bus.subscribe(subjects.event(workspace, jobId, "completed"), completedEventSchema, resolve));
    if (onOutput) {
      const subject = subjects.event(workspace, jobId, "output");
      this.#resources.use(bus.subscribe(subject, outputEventSchema, (event) => this.#forward(event)));
    }

    const deadline = performance.now() + patienceMs;
    const poll = async (): Promise<void> => {
      const stored = await results.find(workspace, jobId).catch(() => undefined);
      if (stored) resolve(stored);
      else if (performance.now() > deadline) {
        reject(new ToolyardError("deadline_exceeded", "No executor finished the job in time."));
      }
    };
    this.#resources.use(setInterval(poll, POLL_INTERVAL_MS));

    const abort = (): void => reject(signal?.reason);
    signal?.addEventListener("abort", abort);
    this.#resources.defer(() => signal?.removeEventListener("abort", abort));
  }

  async result(): Promise<JobResult> {
    const completed = await this.#completed.promise;
    this.#resources.dispose();
    if (this.#forwarded && this.#forwarded.attempt !== completed.attempt) throw interrupted();
    const result = await this.#results.withTranscript(this.#workspace, completed);
    const rest = result.transcript.output.slice(this.#forwarded?.length ?? 0);
    if (rest) this.#onOutput?.(rest);
    return result;
  }

  #forward({ attempt, sequence, text }: OutputEvent): void {
    const forwarded = this.#forwarded ?? { attempt, events: 0, length: 0 };
    if (attempt > forwarded.attempt) this.#completed.reject(interrupted());
    // After a missed event the rest waits for the result, which has it all.
    if (attempt !== forwarded.attempt || sequence !== forwarded.events) return;
    this.#forwarded = { attempt, events: sequence + 1, length: forwarded.length + text.length };
    this.#onOutput?.(text);
  }

  [Symbol.dispose](): void {
    this.#resources.dispose();
  }
}

function interrupted(): ToolyardError {
  return new ToolyardError("unavailable", "The executor was lost after part of the output had been sent.");
}
