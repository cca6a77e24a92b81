import { Agent, request } from "node:http";

const agent = new Agent({ keepAlive: true });

/** node:http rather than fetch, whose own cost is a good part of a short job's. */
export function postJson<Answer>(url: string, key: string, body: unknown): Promise<Answer> {
  const headers = { authorization: `Bearer ${key}`, "content-type": "application/json" };
  return new Promise((resolve, reject) => {
    const sent = request(url, { method: "POST", agent, headers }, (response) => {
      const chunks: Buffer[] = [];
      response.on("data", (chunk) => chunks.push(chunk));
      response.on("end", () => {
        const answer = Buffer.concat(chunks).toString();
        if ((response.statusCode ?? 500) < 300) resolve(JSON.parse(answer));
        else reject(new Error(`HTTP ${response.statusCode}: ${answer}`));
      });
    });
    sent.on("error", reject).end(JSON.stringify(body));
  });
}
