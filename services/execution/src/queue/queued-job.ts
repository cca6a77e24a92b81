import type { JsMsg } from "@nats-io/jetstream";
import { type Envelope, envelopeOf, type JobOrigin, originOfJobSubject } from "@toolyard/jobs";
import { objectKeys } from "@toolyard/store";

/** What an executor needs of a message from the queue, whether it has pulled it or was handed it. */
export type QueueMessage = Pick<
  JsMsg,
  "subject" | "data" | "headers" | "seq" | "time" | "string" | "working" | "ack"
> & {
  info: { deliveryCount: number };
  /** The subject of its acknowledgements. JsMsg has it, though its type does not say so. */
  reply?: string;
  nak(delayMs?: number): void;
};

/** One delivery of a job, with what can be known of it before it is admitted. */
export interface QueuedJob {
  message: QueueMessage;
  origin: JobOrigin & { isChecked: boolean };
  envelope: Envelope;
  /** The first attempt is 1. */
  attempt: number;
  /** The object that holds a job too large for a message. Only a service may name one. */
  stored: { id: string; objectKey: string } | undefined;
}

export function readQueuedJob(message: QueueMessage): QueuedJob {
  const origin = originOfJobSubject(message.subject);
  const envelope = envelopeOf(message.string(), message.seq);
  const id = origin.isChecked ? envelope.stored : undefined;
  const stored = id === undefined ? undefined : { id, objectKey: objectKeys.job(origin.workspace, id) };
  return { message, origin, envelope, attempt: message.info.deliveryCount, stored };
}
