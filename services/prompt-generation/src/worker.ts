import type { JsMsg } from "@nats-io/jetstream";
import { ToolyardError } from "@toolyard/errors";
import { type Bus, PROMPTS_STREAM, subjects, takeWork } from "@toolyard/jobs";
import type { Logger } from "@toolyard/logging";
import { TIMED_OUT, withoutPrompt } from "@toolyard/prompts";
import type { RegistryClient } from "@toolyard/rpc";
import { z } from "zod";
import { type Dependencies, Drafter } from "./drafter.ts";

const DRAFTS_AT_ONCE = 8;

/** Works on drafts from the queue. Those that are under way when it stops go back to the queue. */
export function takeDrafts(
  bus: Bus,
  registry: RegistryClient,
  log: Logger,
  dependencies: Dependencies,
): Promise<AsyncDisposable> {
  async function handle(message: JsMsg, stopping: AbortSignal): Promise<void> {
    const workspace = message.subject.split(".").at(-1) ?? "";
    const id = message.string();
    const cancelled = new AbortController();
    using _cancellable = bus.subscribe(subjects.cancel(workspace, id), z.unknown(), () => cancelled.abort());
    const { order } = await registry.prompts.StartPromptDraft({ workspace, id });
    if (order) {
      const deadline = AbortSignal.timeout(Math.max(order.deadline - Date.now(), 0));
      const signal = AbortSignal.any([cancelled.signal, deadline, stopping]);
      const outcome = await new Drafter(dependencies, workspace, order, signal).draft().catch((thrown: unknown) => {
        stopping.throwIfAborted();
        const error = ToolyardError.from(thrown);
        if (error.cause && !signal.aborted) log.error({ err: error.cause, draft_id: id }, "could not draft a prompt");
        return withoutPrompt("failed", deadline.aborted ? TIMED_OUT : error.message);
      });
      await registry.prompts.FinishPromptDraft({ workspace, id, outcome });
    }
  }

  const queue = { stream: PROMPTS_STREAM, name: "drafters", subject: subjects.promptDraft("*") };
  return takeWork(bus, log, { ...queue, task: "draft prompt", atOnce: DRAFTS_AT_ONCE, handle });
}
