import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

/** Text, function calls, or an HTTP status to fail with. */
export type Reply = string | { calls?: [name: string, args: unknown][]; status?: number };

interface ModelRequest {
  messages: { role: string; content: string }[];
  stream?: boolean;
}

/** An OpenAI-compatible server on loopback that answers as `script` says, unless the script has answered itself. */
export async function startModelServer(
  script: (request: ModelRequest, response: ServerResponse) => Reply | Promise<Reply>,
) {
  const server = createServer(async (request, response) => {
    const body = (await json(request)) as ModelRequest;
    const reply = await script(body, response);
    if (response.headersSent) return;
    const [content, { calls, status }] = typeof reply === "string" ? [reply, {}] : [null, reply];
    if (status) return response.writeHead(status, { "retry-after-ms": "1" }).end("{}");
    const tool_calls = calls?.map(([name, args], index) => ({
      index,
      id: `call_${index}`,
      type: "function",
      function: { name, arguments: typeof args === "string" ? args : JSON.stringify(args) },
    }));
    const message = { role: "assistant", content, tool_calls };
    const finish_reason = tool_calls ? "tool_calls" : "stop";
    const usage = { prompt_tokens: 3, completion_tokens: 2, total_tokens: 5 };
    if (!body.stream) {
      return response
        .setHeader("content-type", "application/json")
        .end(JSON.stringify({ choices: [{ message, finish_reason }], usage }));
    }
    // Text comes in small pieces, as it does from a real model.
    const pieces = content?.match(content.length < 10_000 ? /.{1,5}/gsu : /.{1,500}/gsu);
    const chunks = [
      ...(pieces?.map((piece) => ({ content: piece })) ?? [message]).map((delta) => ({
        choices: [{ index: 0, delta }],
      })),
      { choices: [{ index: 0, delta: {}, finish_reason }], usage },
    ];
    response.setHeader("content-type", "text/event-stream");
    return response.end(`${chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join("")}data: [DONE]\n\n`);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  return {
    settings: { TOOLYARD_LLM_BASE_URL: `http://127.0.0.1:${port}/v1`, TOOLYARD_LLM_MODEL: "scripted" },
    [Symbol.dispose]: () => void server.close().closeAllConnections(),
  };
}
