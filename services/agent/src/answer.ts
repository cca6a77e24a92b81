import type { ChatEvent, ChatOrder } from "@toolyard/agents";
import { ToolyardError } from "@toolyard/errors";
import { requireRunning } from "@toolyard/jobs";
import type { Caller } from "@toolyard/rpc";
import { buildTool } from "./builder/builder.ts";
import type { Chat, Conclusion } from "./chat/chat.ts";
import { takeTurns } from "./chat/turns.ts";
import type { Dependencies } from "./dependencies.ts";
import { openConversation } from "./events/conversation.ts";
import { Dialogue } from "./model/dialogue.ts";
import { Journal } from "./steps/journal.ts";
import { WorkingFiles } from "./steps/working-files.ts";

/** Answers one chat request. When its time is up, what it has done by then is its answer. */
export async function answerChat(
  dependencies: Dependencies,
  caller: Caller,
  order: ChatOrder,
  send: (event: ChatEvent) => void,
  clientLeft: AbortSignal,
): Promise<void> {
  const { model, registry } = dependencies;
  if (!model)
    throw new ToolyardError(
      "not_implemented",
      "Agent chat needs a model server. Set TOOLYARD_LLM_BASE_URL and TOOLYARD_LLM_MODEL.",
    );
  const timeIsUp = new AbortController();
  const tooLate = `Stopped: the request ran past its limit of ${order.total_timeout_seconds} s (autogen_total_timeout).`;
  using _timer = setTimeout(
    () => timeIsUp.abort(new ToolyardError("deadline_exceeded", tooLate)),
    order.total_timeout_seconds * 1000,
  );
  const signal = AbortSignal.any([clientLeft, timeIsUp.signal]);

  const conversation = await openConversation(dependencies, caller, order);
  const { record, agent, entries } = conversation;
  if (record?.ended_at)
    throw new ToolyardError("invalid_request", "The call has ended. Start another.", { param: "call_id" });
  // A kept conversation has its own past, so a client may send all of it or only what is new.
  if (entries.some(({ message }) => message)) {
    order.messages = order.messages.slice(order.messages.findLastIndex(({ role }) => role === "assistant") + 1);
  }
  const containerId = order.container ?? record?.container;
  const container = containerId
    ? await dependencies.containers.get({ workspace: caller.workspace, key_id: caller.id, tool: containerId })
    : undefined;
  if (container) requireRunning(container, order.pool);
  if (order.pool) dependencies.jobs.executorFor(caller.workspace, order.pool);
  const place = { chat_id: order.id, call_id: record?.id ?? "", turn_at: Date.now() };
  const journal = new Journal(dependencies, caller, place, order.messages.length, (step) => send({ step }));
  const files = await WorkingFiles.open(registry, caller, order.files, container ? [] : entries);
  const dialogue = new Dialogue({ ...model, name: agent?.model ?? model.name }, order.sampling, signal);

  let answer = "";
  let separator = "";
  const chat: Chat = {
    ...{ dependencies, caller, order, conversation, container, results: [], journal, files, dialogue, signal },
    say(text) {
      if (!text) return;
      answer += separator + text;
      send({ text: separator + text });
      separator = "";
    },
    endParagraph() {
      separator = answer && "\n\n";
    },
  };
  function keepMessages(said: string): void {
    const asked = order.messages.map((it) => (it === order.messages.at(-1) ? { ...it, files: order.files } : it));
    if (record && !chat.isOpening) journal.keepMessages(asked, said);
  }

  try {
    const conclusion = await (order.builds ? buildTool(chat, order.builds) : takeTurns(chat)).catch(
      (error: unknown): Conclusion => {
        if (!timeIsUp.signal.aborted) {
          if (journal.hasSteps) keepMessages(`${answer}\n(This request was cut off.)`.trim());
          throw error;
        }
        chat.endParagraph();
        chat.say(tooLate);
        return { finish_reason: "length" };
      },
    );
    keepMessages(answer);
    await journal.kept();
    send({
      ending: {
        ...conclusion,
        tool: chat.built,
        tokens: dialogue.tokens,
        files: files.produced,
        results: chat.results,
      },
    });
  } finally {
    await journal.kept().catch(() => {});
  }
}
