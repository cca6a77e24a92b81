import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { agentSettings, startAgent } from "@toolyard/agent";
import { parseSettings } from "@toolyard/settings";
import { expect } from "vitest";
import { extraGateway, silent } from "../api/services.ts";
import { api, fenced, sharedStack, startModelServer } from "../support/index.ts";

export const CHAT = "/v1/chat/completions";

export const runs = (code: string, header = "") => fenced(`# execution: true\n${header && `${header}\n`}${code}`);

export function chatRequest(message: string | object[], fields = {}) {
  const messages = typeof message === "string" ? [{ role: "user", content: message }] : message;
  return { model: "toolyard", use_agent: true, messages, ...fields };
}

/**
 * Agent services and a gateway on the shared stack, with a model that gives these replies in turn,
 * or that answers as a function says. `asked` collects the model's requests.
 */
export async function startAgents(script, { replicas = 1, ...settings } = {}) {
  await using resources = new AsyncDisposableStack();
  const asked = [];
  const model = resources.use(
    await startModelServer((request, response) => {
      asked.push(request);
      return Array.isArray(script) ? (script[asked.length - 1] ?? { status: 418 }) : script(request, response);
    }),
  );
  const environment = {
    ...sharedStack().settings,
    ...model.settings,
    TOOLYARD_NATS_USER: "agent",
    TOOLYARD_NATS_PASSWORD: await agentPassword(),
    ...settings,
  };
  const addresses = [];
  while (addresses.length < replicas) {
    const parsed = parseSettings(agentSettings, { ...environment, TOOLYARD_AGENT_SERVICE_LISTEN: "127.0.0.1:0" });
    addresses.push(`127.0.0.1:${resources.use(await startAgent(parsed, silent)).port}`);
  }
  const { urls } = resources.use(await extraGateway({ TOOLYARD_AGENT_SERVICE_ADDRESS: `ipv4:${addresses}` }));
  const post = ({ key }, message, fields = {}, init = {}) =>
    api(key, urls.agent).post(CHAT, chatRequest(message, fields), init);
  const owned = resources.move();
  return {
    urls,
    asked,
    post,
    /** What the model read last. */
    told: (turn = -1) => asked.at(turn).messages.at(-1).content,
    async chat(account, message, fields = {}) {
      const { status, body } = await post(account, message, fields);
      expect(status, JSON.stringify(body)).toBe(200);
      const files = Object.fromEntries(
        body.usage.file_ids_names.flatMap(Object.entries).map(([id, name]) => [name, id]),
      );
      const [{ message: answer, finish_reason }] = body.choices;
      return { id: body.id, content: answer.content, finish_reason, files, ...body.usage };
    },
    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}

/** So that the tests run with the agent service's own permissions on the bus. */
async function agentPassword() {
  return parseEnv(await readFile(join(sharedStack().home, "passwords.env"), "utf8")).NATS_AGENT;
}
