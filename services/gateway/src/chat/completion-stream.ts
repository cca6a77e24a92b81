import type { FastifyReply } from "fastify";
import { explain, reportError } from "../http/errors.ts";
import { EventStream } from "../http/event-stream.ts";
import type { Answer, Heading, Progress } from "./completion.ts";

/** Answers with OpenAI's chunks. An error from before the stream has opened is thrown, to be an ordinary one. */
export async function streamCompletion(
  reply: FastifyReply,
  ofCompletion: Heading,
  run: (progress: Progress) => Promise<Answer>,
): Promise<void> {
  const heading = { ...ofCompletion, object: "chat.completion.chunk" };
  const chunk = (delta: object, finish_reason: string | null = null): object => ({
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
    const { finish_reason, usage } = await run({
      onAccepted: opened,
      onOutput: (content) => opened().send(chunk({ content })),
      onStep: (step) => opened().send({ ...chunk({}), step }),
    });
    opened().send(chunk({}, finish_reason));
    opened().send({ ...heading, choices: [], usage });
    opened().end("[DONE]");
  } catch (error) {
    if (!events) throw error;
    // No [DONE], so that a client which overlooks the error still sees a stream cut short.
    events.send(reportError(reply.request, explain(error, reply.request)));
    events.end();
  }
}
