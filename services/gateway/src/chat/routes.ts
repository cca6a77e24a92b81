import { ToolyardError } from "@toolyard/errors";
import { requireScope } from "@toolyard/rpc";
import { z } from "zod";
import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";
import type { Port } from "../ports.ts";
import { completionSchema, type Outcome, toCompletion } from "./completion.ts";
import { type Progress, streamCompletion } from "./completion-stream.ts";
import { type ChatRequest, chatRequestSchema } from "./request.ts";
import { runCode } from "./run-code.ts";

// h2oGPTe's clients may match on these three messages.
const NOT_A_TOOL_PORT = "AgentTool is not enabled on this server.";
const NOT_AN_AGENT_PORT = "Agent is not enabled on this server.";
const BUSY = "Server is currently processing the maximum number of concurrent requests";

const answers = {
  description: "The code's output, also when the code fails",
  content: {
    "application/json": { schema: completionSchema },
    "text/event-stream": { schema: z.string().describe("With `stream`: OpenAI's chunks, the usage, then [DONE]") },
  },
};

export function chatRoutes(app: App, gateway: Gateway, port: Port): void {
  const inTurn = port.oneAtATime ? oneAtATime() : (work: () => Promise<Outcome>) => work();

  app.post(
    "/v1/chat/completions",
    {
      // Either scope gets as far as the wrong-port errors. The handler asks for the one that the request needs.
      config: { access: ["execute", "chat"] },
      schema: {
        operationId: "createChatCompletion",
        summary: "Run the fenced code of the last user message",
        body: chatRequestSchema,
        response: { 200: answers },
      },
    },
    async (request, reply) => {
      const { body, caller } = request;
      checkFlags(body, port);
      requireScope(caller, ["execute"]);
      const run = (progress?: Progress): Promise<Outcome> => inTurn(() => runCode(gateway, request, progress));
      if (!body.stream) return toCompletion(body.model, await run());
      await streamCompletion(reply, body.model, run);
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
  if (use_agent) {
    throw new ToolyardError("not_implemented", "Agent chat is not available in this version of Toolyard.", {
      param: "use_agent",
    });
  }
  // Without the flag this may be an ordinary chat that went to the wrong URL, and its code was never meant to run.
  if (!use_agent_tool) {
    const where = serves === "tool" ? "" : " and send the request to the tool port";
    const message = `To run code, set "use_agent_tool": true${where}. In OpenAI's Python client it goes in extra_body.`;
    throw new ToolyardError("invalid_request", message, { param: "use_agent_tool" });
  }
}

/** The turn ends before the answer does, so a client that has its answer never finds its own request in the way. */
function oneAtATime(): (work: () => Promise<Outcome>) => Promise<Outcome> {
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
