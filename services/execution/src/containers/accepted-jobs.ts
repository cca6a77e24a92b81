import type { Subscription } from "@nats-io/transport-node";
import { type Bus, envelopeOf, originOfJobSubject, subjects } from "@toolyard/jobs";

/** The queue's number for a job that it repeats. The server puts it after any header of the sender's. */
const SEQUENCE_HEADER = "Nats-Sequence";

export interface AcceptedJob {
  pool: string;
  sequence: number;
  id: string;
  container: string | undefined;
}

type Listener = (job: AcceptedJob) => void;

interface Feed {
  listeners: Set<Listener>;
  subscription: Subscription;
}

export function readAcceptedJob(subject: string, text: string, sequence: number): AcceptedJob {
  const { id, container } = envelopeOf(text, sequence);
  return { pool: originOfJobSubject(subject).pool, sequence, id, container };
}

/** Hears of jobs as the queue accepts them, in its order. All containers of a workspace share one subscription. */
export class AcceptedJobs {
  readonly #bus: Bus;
  readonly #feeds = new Map<string, Feed>();

  constructor(bus: Bus) {
    this.#bus = bus;
  }

  /** Tells the listener of each job of the workspace, until the result is disposed. A pool may have several queues. */
  listen(workspace: string, listener: Listener): Disposable {
    const subject = subjects.acceptedJob(subjects.job({ pool: "*", workspace, keyId: "*" }));
    const feed = this.#feeds.get(subject) ?? this.#subscribe(subject);
    this.#feeds.set(subject, feed);
    feed.listeners.add(listener);
    return {
      [Symbol.dispose]: () => {
        feed.listeners.delete(listener);
        if (feed.listeners.size > 0) return;
        feed.subscription.unsubscribe();
        this.#feeds.delete(subject);
      },
    };
  }

  #subscribe(subject: string): Feed {
    const listeners = new Set<Listener>();
    const subscription = this.#bus.connection.subscribe(subject, {
      callback: (error, message) => {
        if (error) return;
        const job = readAcceptedJob(message.subject, message.string(), Number(message.headers?.last(SEQUENCE_HEADER)));
        for (const listener of listeners) listener(job);
      },
    });
    return { listeners, subscription };
  }
}
