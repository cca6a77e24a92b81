import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** Text, function calls, or an HTTP status to fail with. */
export type Reply = string | { calls: [name: string, args: unknown][] } | { status: number };

/** An OpenAI-compatible server on loopback that answers as `script` says. */
export async function startModelServer(
  script: (request: { messages: { role: string; content: string }[]; tools?: object[] }) => Reply | Promise<Reply>,
) {
  const server = createServer(async (request, response) => {
    const body = await json(request);
    const reply = await script(body);
    if (reply.status) return response.writeHead(reply.status, { "retry-after-ms": "1" }).end("{}");
    const tool_calls = reply.calls?.map(([name, args], index) => ({
      index,
      id: `call_${index}`,
      type: "function",
      function: { name, arguments: typeof args === "string" ? args : JSON.stringify(args) },
    }));
    const message = { role: "assistant", content: tool_calls ? null : reply, tool_calls };
    const finish_reason = tool_calls ? "tool_calls" : "stop";
    const usage = { prompt_tokens: 3, completion_tokens: 2, total_tokens: 5 };
    if (!body.stream) {
      return response
        .setHeader("content-type", "application/json")
        .end(JSON.stringify({ choices: [{ message, finish_reason }], usage }));
    }
    const chunks = [
      { choices: [{ index: 0, delta: message }] },
      { choices: [{ index: 0, delta: {}, finish_reason }], usage },
    ];
    response.setHeader("content-type", "text/event-stream");
    response.end(`${chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join("")}data: [DONE]\n\n`);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  return {
    settings: { TOOLYARD_LLM_BASE_URL: `http://127.0.0.1:${server.address().port}/v1`, TOOLYARD_LLM_MODEL: "scripted" },
    [Symbol.dispose]: () => void server.close().closeAllConnections(),
  };
}
