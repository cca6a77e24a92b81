import type { FastifyReply } from "fastify";
import { explain, reportError } from "../http/errors.ts";
import { EventStream } from "../http/event-stream.ts";
import { newHeading, type Outcome, toUsage } from "./completion.ts";

export interface Progress {
  /** Past this point an error can no longer have an HTTP status of its own. */
  onAccepted(): void;
  onOutput(text: string): void;
}

/** Answers with OpenAI's chunks. An error from before the stream has opened is thrown, to be an ordinary one. */
export async function streamCompletion(
  reply: FastifyReply,
  model: string,
  run: (progress: Progress) => Promise<Outcome>,
): Promise<void> {
  const heading = { ...newHeading(model), object: "chat.completion.chunk" };
  const chunk = (delta: object, finish_reason: "stop" | null = null): object => ({
    ...heading,
    choices: [{ index: 0, delta, finish_reason, logprobs: null }],
    usage: null,
  });

  let events: EventStream | undefined;
  function opened(): EventStream {
    if (!events) {
      events = new EventStream(reply);
      events.send(chunk({ role: "assistant", content: "" }));
    }
    return events;
  }

  try {
    const outcome = await run({ onAccepted: opened, onOutput: (content) => opened().send(chunk({ content })) });
    opened().send(chunk({}, "stop"));
    opened().send({ ...heading, choices: [], usage: toUsage(outcome) });
    opened().end("[DONE]");
  } catch (error) {
    if (!events) throw error;
    // No [DONE], so that a client which overlooks the error still sees a stream cut short.
    events.send(reportError(reply.request, explain(error, reply.request)));
    events.end();
  }
}
