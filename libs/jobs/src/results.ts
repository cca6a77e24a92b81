import { JetStreamApiCodes, JetStreamApiError } from "@nats-io/jetstream";
import { headers, type MsgHdrs } from "@nats-io/transport-node";
import { type ErrorCode, httpStatusByCode, ToolyardError } from "@toolyard/errors";
import { objectKeys, type Store } from "@toolyard/store";
import { type Bus, MAX_INLINE_BYTES } from "./bus.ts";
import { type CompletedEvent, completedEventSchema, type JobResult, transcriptSchema } from "./events.ts";
import { CLAIMS_STREAM, RESULTS_STREAM } from "./streams.ts";
import { subjects } from "./subjects.ts";
import { tolerant } from "./tolerant.ts";

/** On a result, names the object that holds its job. Until the result is recorded, a power cut can make it run again. */
export const STORED_JOB_HEADER = "Toolyard-Stored-Job";

const SUBJECT_TAKEN: number[] = [
  JetStreamApiCodes.StreamWrongLastSequence,
  JetStreamApiCodes.StreamWrongLastSequenceUnknown,
];
/** Even if JSON escapes every character again, a piece fits a NATS message. */
const PIECE_LENGTH = 128 * 1024;

/** Settles when the caller has room in memory for a result of this size. */
export type Reserve = (bytes: number) => Promise<unknown> | undefined;

/** A part's JSON stays small, and far under the 4 MiB that gRPC clients take by default. */
const OUTPUT_PART = /.{1,65536}/gsu;

/** Hands a result's output over in parts, at the pace of its reader. */
export async function sendInParts(output: string, send: (part: string) => unknown): Promise<void> {
  for (const [part] of output.matchAll(OUTPUT_PART)) await send(part);
}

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

/** For a model, which reads nothing else of a result. */
export function outputWithExitCode({ exit_code, transcript: { output } }: JobResult): string {
  return exit_code === 0 ? output : `${output.trimEnd()}\nExit code ${exit_code}`.trimStart();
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
  async offer(workspace: string, result: JobResult, storedJob?: string): Promise<boolean> {
    const transcriptKey = objectKeys.transcript(workspace, result.id, result.attempt);
    if (result.is_private) this.#broadcastTranscript(workspace, result);
    let payload = Buffer.from(JSON.stringify(result.is_private ? { ...result, transcript: null } : result));
    const isStored = payload.length > MAX_INLINE_BYTES && !result.is_private;
    if (isStored) {
      // The registry flushes it before it records the result.
      await this.#store.put(transcriptKey, Buffer.from(JSON.stringify(result.transcript)), { flush: false });
      payload = Buffer.from(JSON.stringify({ ...result, transcript: null }));
    }
    const notes = headers();
    if (storedJob) notes.set(STORED_JOB_HEADER, storedJob);
    if (await this.#publishFirst(subjects.result(workspace, result.id), payload, notes)) return true;
    // An earlier offer of this very result may have arrived though its answer did not.
    const winner = await this.find(workspace, result.id);
    if (!winner) throw new Error("another result is still being stored");
    if (winner.attempt === result.attempt) return true;
    if (isStored) await this.#store.remove(transcriptKey);
    return false;
  }

  /** Of the queue's messages that carry one id, only the first to be claimed is a job. */
  async claim(workspace: string, jobId: string, sequence: number | string): Promise<boolean> {
    const subject = subjects.claim(workspace, jobId);
    if (await this.#publishFirst(subject, Buffer.from(String(sequence)))) return true;
    const claim = await this.findClaim(workspace, jobId);
    if (claim === undefined) throw new Error("another claim is still being stored");
    return claim === String(sequence);
  }

  async findClaim(workspace: string, jobId: string): Promise<string | undefined> {
    const last_by_subj = subjects.claim(workspace, jobId);
    return (await this.#bus.manager.streams.getMessage(CLAIMS_STREAM, { last_by_subj }))?.string();
  }

  async find(workspace: string, jobId: string): Promise<CompletedEvent | undefined> {
    const stored = await this.#bus.manager.streams.getMessage(RESULTS_STREAM, {
      last_by_subj: subjects.result(workspace, jobId),
    });
    return stored ? tolerant(completedEventSchema).parse(stored.json()) : undefined;
  }

  /** How many bytes `withTranscript` would read from the store. */
  async storedBytes(workspace: string, event: CompletedEvent): Promise<number> {
    if (event.transcript || event.is_private) return 0;
    return this.#store.sizeOf(objectKeys.transcript(workspace, event.id, event.attempt));
  }

  /** A private job's transcript is not kept, so it stays null. */
  async withTranscript(workspace: string, event: CompletedEvent, reserve?: Reserve): Promise<CompletedEvent> {
    if (event.transcript || event.is_private) return event;
    await reserve?.(await this.storedBytes(workspace, event));
    const stored = await this.#store.get(objectKeys.transcript(workspace, event.id, event.attempt));
    return { ...event, transcript: tolerant(transcriptSchema).parse(JSON.parse(stored.toString())) };
  }

  async #publishFirst(subject: string, payload: Buffer, notes: MsgHdrs = headers()): Promise<boolean> {
    try {
      await this.#bus.jetstream.publish(subject, payload, { headers: notes, expect: { lastSubjectSequence: 0 } });
      return true;
    } catch (error) {
      if (error instanceof JetStreamApiError && SUBJECT_TAKEN.includes(error.code)) return false;
      throw error;
    }
  }

  /** To whoever is listening, and to no disk. */
  #broadcastTranscript(workspace: string, { v, id, attempt, transcript }: JobResult): void {
    const json = JSON.stringify(transcript);
    for (let sequence = 0; sequence * PIECE_LENGTH < json.length; sequence++) {
      const text = json.slice(sequence * PIECE_LENGTH, (sequence + 1) * PIECE_LENGTH);
      this.#bus.publish(subjects.event(workspace, id, "transcript"), { v, id, attempt, sequence, text });
    }
  }
}
