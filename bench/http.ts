import { Agent, type IncomingMessage, request } from "node:http";
import { text } from "node:stream/consumers";

const agent = new Agent({ keepAlive: true });

/** node:http rather than fetch, whose own cost is a good part of a short job's. */
export async function postJson<Answer>(url: string, key: string, body: unknown): Promise<Answer> {
  const headers = { authorization: `Bearer ${key}`, "content-type": "application/json" };
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    request(url, { method: "POST", agent, headers }, resolve).on("error", reject).end(JSON.stringify(body));
  });
  const answer = await text(response);
  if ((response.statusCode ?? 500) >= 300) throw new Error(`HTTP ${response.statusCode}: ${answer}`);
  return JSON.parse(answer);
}
