import { addAbortListener } from "node:events";
import { setTimeout } from "node:timers/promises";
import type { JsMsg } from "@nats-io/jetstream";
import type { Logger } from "@toolyard/logging";
import { tracing } from "@toolyard/telemetry";
import type { Bus } from "./bus.ts";
import { type DurableOptions, openDurable } from "./streams.ts";
import { traceOf } from "./trace-headers.ts";

const LEASE_MS = 10_000;
const RETRY_MS = 1000;

export interface WorkQueue extends Omit<DurableOptions, "leaseMs"> {
  /** Names the work in traces and logs. */
  task: string;
  atOnce: number;
  /** If it fails, the message is tried again. The signal says that the service is stopping. */
  handle(message: JsMsg, stopping: AbortSignal): Promise<void>;
}

/** Works on a queue that replicas share, until the result is disposed. */
export async function takeWork(
  bus: Bus,
  log: Logger,
  { task, atOnce, handle, ...queue }: WorkQueue,
): Promise<AsyncDisposable> {
  const consumer = await openDurable(bus.manager, { ...queue, leaseMs: LEASE_MS });
  const stopping = new AbortController();
  const running = new Set<Promise<void>>();

  async function work(message: JsMsg): Promise<void> {
    using _lease = setInterval(() => message.working(), LEASE_MS / 4);
    const run = (): Promise<void> => handle(message, stopping.signal);
    await (tracing ? tracing.span(task, { kind: "CONSUMER", headers: traceOf(message.headers) }, run) : run());
    message.ack();
  }

  async function pull(): Promise<void> {
    while (!stopping.signal.aborted) {
      if (running.size >= atOnce) await Promise.race(running);
      try {
        const batch = await consumer.fetch({ max_messages: 1, expires: 5000 });
        using _onStop = addAbortListener(stopping.signal, () => batch.stop());
        for await (const message of batch) {
          const handled: Promise<void> = work(message)
            .catch((error: unknown) => {
              if (!stopping.signal.aborted)
                log.warn({ problem: String(error), task }, "work failed; it will come again");
              message.nak(RETRY_MS);
            })
            .finally(() => running.delete(handled));
          running.add(handled);
        }
      } catch (err) {
        log.warn({ err, task }, "could not pull work");
        await setTimeout(RETRY_MS);
      }
    }
  }
  const pulling = pull();

  return {
    async [Symbol.asyncDispose]() {
      stopping.abort();
      await pulling;
      await Promise.all(running);
    },
  };
}
