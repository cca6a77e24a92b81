import { ToolyardError } from "@toolyard/errors";
import { requireScope } from "@toolyard/rpc";
import { z } from "zod";
import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";
import type { Port } from "../ports.ts";
import { askAgent } from "./ask-agent.ts";
import { type Answer, completionSchema, newHeading, type Progress, toCompletion } from "./completion.ts";
import { streamCompletion } from "./completion-stream.ts";
import { type ChatRequest, chatRequestSchema } from "./request.ts";
import { runCode } from "./run-code.ts";

// h2oGPTe's clients may match on these three messages.
const NOT_A_TOOL_PORT = "AgentTool is not enabled on this server.";
const NOT_AN_AGENT_PORT = "Agent is not enabled on this server.";
const BUSY = "Server is currently processing the maximum number of concurrent requests";

const answers = {
  description: "The code's output, also when the code fails; or the agent's answer",
  content: {
    "application/json": { schema: completionSchema },
    "text/event-stream": { schema: z.string().describe("With `stream`: OpenAI's chunks, the usage, then [DONE]") },
  },
};

export function chatRoutes(app: App, gateway: Gateway, port: Port): void {
  const inTurn = port.oneAtATime ? oneAtATime() : (work: () => Promise<Answer>) => work();

  app.post(
    "/v1/chat/completions",
    {
      // Either scope gets as far as the wrong-port errors. The handler asks for the one that the request needs.
      config: { access: ["execute", "chat"] },
      schema: {
        operationId: "createChatCompletion",
        summary: "Run the fenced code of the last user message, or chat with an agent",
        body: chatRequestSchema,
        response: { 200: answers },
      },
    },
    async (request, reply) => {
      const { body, caller } = request;
      checkFlags(body, port);
      requireScope(caller, [body.use_agent ? "chat" : "execute"]);
      const heading = newHeading(body.model);
      const run = (progress?: Progress): Promise<Answer> =>
        inTurn(() =>
          body.use_agent ? askAgent(gateway, request, heading.id, progress) : runCode(gateway, request, progress),
        );
      if (!body.stream) return toCompletion(heading, await run());
      await streamCompletion(reply, heading, run);
      return reply;
    },
  );
}

function checkFlags({ use_agent, use_agent_tool }: ChatRequest, { serves }: Port): void {
  if (serves === "agent" && use_agent_tool) {
    throw new ToolyardError("invalid_request", NOT_A_TOOL_PORT, { param: "use_agent_tool" });
  }
  if (serves === "tool" && use_agent)
    throw new ToolyardError("invalid_request", NOT_AN_AGENT_PORT, { param: "use_agent" });
  // Without the flag this may be an ordinary chat that went to the wrong URL, and its code was never meant to run.
  if (!use_agent && !use_agent_tool) {
    const [purpose, flag] = serves === "tool" ? ["run code", "use_agent_tool"] : ["chat with an agent", "use_agent"];
    const message = `To ${purpose}, set "${flag}": true. In OpenAI's Python client it goes in extra_body.`;
    throw new ToolyardError("invalid_request", message, { param: flag });
  }
}

/** The turn ends before the answer does, so a client that has its answer never finds its own request in the way. */
function oneAtATime(): (work: () => Promise<Answer>) => Promise<Answer> {
  let isBusy = false;
  return async (work) => {
    if (isBusy) throw new ToolyardError("server_busy", BUSY, { retryAfterSeconds: 1 });
    isBusy = true;
    try {
      return await work();
    } finally {
      isBusy = false;
    }
  };
}
