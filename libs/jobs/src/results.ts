import { JetStreamApiCodes, JetStreamApiError } from "@nats-io/jetstream";
import { type ErrorCode, httpStatusByCode, ToolyardError } from "@toolyard/errors";
import { objectKeys, type Store } from "@toolyard/store";
import { type Bus, MAX_INLINE_BYTES } from "./bus.ts";
import { type CompletedEvent, completedEventSchema, type JobResult, transcriptSchema } from "./events.ts";
import { RESULTS_STREAM } from "./streams.ts";
import { subjects } from "./subjects.ts";

/** Code that fails is a result. A job that was refused, lost or cancelled is an error to a caller who waits for it. */
export function throwIfUnfinished(result: JobResult): asserts result is JobResult & { exit_code: number } {
  const { error, exit_code, status } = result;
  if (error) {
    // An executor of a newer release may give a code that this one does not know.
    const code = Object.hasOwn(httpStatusByCode, error.code) ? (error.code as ErrorCode) : "internal";
    throw new ToolyardError(code, error.message);
  }
  if (exit_code === null) throw new ToolyardError("unavailable", `The job was ${status} before it had finished.`);
}

/** The terminal results of the last 24 hours: exactly one for each job. */
export class Results {
  readonly #bus: Bus;
  readonly #store: Store;

  constructor(bus: Bus, store: Store) {
    this.#bus = bus;
    this.#store = store;
  }

  /**
   * Ends a job, unless it has ended already; returns whether this result is the one that counts.
   * The server decides, since a frozen executor can wake after its job was given to another.
   */
  async offer(workspace: string, result: JobResult): Promise<boolean> {
    const transcriptKey = objectKeys.transcript(workspace, result.id, result.attempt);
    let payload = Buffer.from(JSON.stringify(result));
    const isStored = payload.length > MAX_INLINE_BYTES;
    if (isStored) {
      await this.#store.put(transcriptKey, Buffer.from(JSON.stringify(result.transcript)));
      payload = Buffer.from(JSON.stringify({ ...result, transcript: null }));
    }
    try {
      await this.#bus.jetstream.publish(subjects.result(workspace, result.id), payload, {
        expect: { lastSubjectSequence: 0 },
      });
      return true;
    } catch (error) {
      if (!(error instanceof JetStreamApiError && error.code === JetStreamApiCodes.StreamWrongLastSequence))
        throw error;
    }
    // An earlier offer of this very result may have arrived though its answer did not.
    if ((await this.find(workspace, result.id))?.attempt === result.attempt) return true;
    if (isStored) await this.#store.remove(transcriptKey);
    return false;
  }

  async find(workspace: string, jobId: string): Promise<CompletedEvent | undefined> {
    const stored = await this.#bus.manager.streams.getMessage(RESULTS_STREAM, {
      last_by_subj: subjects.result(workspace, jobId),
    });
    return stored ? completedEventSchema.parse(stored.json()) : undefined;
  }

  async withTranscript(workspace: string, event: CompletedEvent): Promise<JobResult> {
    if (event.transcript) return { ...event, transcript: event.transcript };
    const stored = await this.#store.get(objectKeys.transcript(workspace, event.id, event.attempt));
    return { ...event, transcript: transcriptSchema.parse(JSON.parse(stored.toString())) };
  }
}
