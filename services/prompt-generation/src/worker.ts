import { addAbortListener } from "node:events";
import { setTimeout } from "node:timers/promises";
import type { JsMsg } from "@nats-io/jetstream";
import { ToolyardError } from "@toolyard/errors";
import { type Bus, openDurable, PROMPTS_STREAM, subjects, traceOf } from "@toolyard/jobs";
import type { Logger } from "@toolyard/logging";
import { promptOrderSchema, TIMED_OUT, withoutPrompt } from "@toolyard/prompts";
import type { RegistryClient } from "@toolyard/rpc";
import { tracing } from "@toolyard/telemetry";
import { z } from "zod";
import { Drafter, type Means } from "./drafter.ts";

const DRAFTS_AT_ONCE = 8;
const LEASE_MS = 10_000;
const RETRY_MS = 1000;

/** Works on drafts from the queue. Those that are under way when it stops go back to the queue. */
export async function takeDrafts(
  bus: Bus,
  registry: RegistryClient,
  log: Logger,
  means: Means,
): Promise<AsyncDisposable> {
  const subject = subjects.promptDraft("*");
  const consumer = await openDurable(bus.manager, {
    stream: PROMPTS_STREAM,
    name: "drafters",
    subject,
    leaseMs: LEASE_MS,
  });
  const stopping = new AbortController();
  const running = new Set<Promise<void>>();

  async function handle(message: JsMsg): Promise<void> {
    const workspace = message.subject.split(".").at(-1) ?? "";
    const id = message.string();
    const cancelled = new AbortController();
    using _lease = setInterval(() => message.working(), LEASE_MS / 4);
    using _cancellable = bus.subscribe(subjects.cancel(workspace, id), z.unknown(), () => cancelled.abort());
    const started = await registry.prompts.StartPromptDraft({ workspace, id });
    const order = promptOrderSchema.nullable().parse(JSON.parse(started.json));
    if (order) {
      const deadline = AbortSignal.timeout(Math.max(order.deadline - Date.now(), 0));
      const signal = AbortSignal.any([cancelled.signal, deadline, stopping.signal]);
      const outcome = await new Drafter(means, workspace, order, signal).draft().catch((thrown: unknown) => {
        stopping.signal.throwIfAborted();
        const error = ToolyardError.from(thrown);
        if (error.cause && !signal.aborted) log.error({ err: error.cause, draft_id: id }, "could not draft a prompt");
        return withoutPrompt("failed", deadline.aborted ? TIMED_OUT : error.message);
      });
      await registry.prompts.FinishPromptDraft({ workspace, id, outcome_json: JSON.stringify(outcome) });
    }
    message.ack();
  }

  async function pull(): Promise<void> {
    while (!stopping.signal.aborted) {
      if (running.size >= DRAFTS_AT_ONCE) await Promise.race(running);
      const batch = await consumer.fetch({ max_messages: 1, expires: 5000 });
      using _onStop = addAbortListener(stopping.signal, () => batch.stop());
      try {
        for await (const message of batch) {
          const drafting = tracing
            ? tracing.span("draft prompt", { kind: "CONSUMER", headers: traceOf(message.headers) }, () =>
                handle(message),
              )
            : handle(message);
          const handled: Promise<void> = drafting
            .catch(() => message.nak(RETRY_MS))
            .finally(() => running.delete(handled));
          running.add(handled);
        }
      } catch (err) {
        log.warn({ err }, "could not pull drafts");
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
