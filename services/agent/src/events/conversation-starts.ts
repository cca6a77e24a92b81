import { conversationEventSchema } from "@toolyard/agents";
import { httpStatusByCode, ToolyardError } from "@toolyard/errors";
import { CONVERSATION_STARTS_STREAM, jobOfSubject, subjects, takeWork } from "@toolyard/jobs";
import type { Dependencies } from "../dependencies.ts";
import { Journal } from "../steps/journal.ts";
import { openConversation } from "./conversation.ts";
import { Triggers } from "./triggers.ts";

const AT_ONCE = 64;
/** After these, the conversation's first chat runs what is left. */
const MAX_TRIES = 60;

const startSchema = conversationEventSchema.pick({ call_id: true, key_id: true });

/** Runs the tools that wait for `call_start` as soon as a conversation starts, so that they are done by its first message. */
export function takeConversationStarts(dependencies: Dependencies): Promise<AsyncDisposable> {
  async function start(workspace: string, event: unknown): Promise<void> {
    const { call_id, key_id } = startSchema.parse(event);
    const caller = await dependencies.registry.toolRuns.FindCaller({ workspace, key_id });
    const conversation = await openConversation(dependencies, caller, { id: call_id, call_id });
    const journal = new Journal(dependencies, caller, {
      chat_id: "",
      call_id,
      turn_at: Date.parse(conversation.record?.created_at ?? ""),
    });
    await new Triggers(dependencies, caller, conversation, journal).onConversationStart();
    await journal.kept();
  }

  return takeWork(dependencies.bus, dependencies.log, {
    stream: CONVERSATION_STARTS_STREAM,
    name: "agents",
    subject: subjects.conversationEvent("*", "*", "call_start"),
    task: "start call",
    atOnce: AT_ONCE,
    handle: (message) =>
      start(jobOfSubject(message.subject).workspace, message.json()).catch((thrown: unknown) => {
        const { code } = ToolyardError.from(thrown);
        const mayPass = code === "rate_limited" || httpStatusByCode[code] >= 500;
        if (mayPass && message.info.deliveryCount < MAX_TRIES) throw thrown;
      }),
  });
}
