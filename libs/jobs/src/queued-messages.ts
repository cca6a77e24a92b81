import type { MsgRequest, StoredMsg } from "@nats-io/jetstream";
import type { Bus } from "./bus.ts";
import { JOBS_STREAM } from "./streams.ts";

/** Reads the jobs on a subject that are queued or running, in order from a sequence number on, and takes none. */
export async function* queuedMessages({ manager }: Bus, subject: string, from: number): AsyncGenerator<StoredMsg> {
  for (let seq = from; ; ) {
    // The server takes this form here too, though the client's types allow it only for direct reads.
    const message = await manager.streams.getMessage(JOBS_STREAM, { seq, next_by_subj: subject } as MsgRequest);
    if (!message) return;
    seq = message.seq + 1;
    yield message;
  }
}
