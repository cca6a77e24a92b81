import { randomUUID } from "node:crypto";
import { inject } from "vitest";
import type { Stack } from "./stack.ts";

/** The stack that all test files share. Each test keeps to a workspace of its own there. */
export function sharedStack(): Stack {
  return inject("stack");
}

/**
 * Calls one port with a key. An object is sent as JSON, a string as JSON text and FormData as it is.
 * The answer's `body` is parsed if it is JSON, and text otherwise.
 */
export function api(key: string | undefined, baseUrl = sharedStack().urls.agent) {
  async function call(method: string, path: string, payload?: unknown, init: RequestInit = {}) {
    const isJson = payload !== undefined && !(payload instanceof FormData);
    const response = await fetch(baseUrl + path, {
      method,
      body: isJson && typeof payload !== "string" ? JSON.stringify(payload) : payload,
      ...init,
      headers: {
        ...(key && { authorization: `Bearer ${key}` }),
        ...(isJson && { "content-type": "application/json" }),
        ...init.headers,
      },
    });
    const { status, headers } = response;
    const body = headers.get("content-type")?.includes("json") ? await response.json() : await response.text();
    return { status, headers, body };
  }
  return {
    get: (path: string, init?: RequestInit) => call("GET", path, undefined, init),
    delete: (path: string, init?: RequestInit) => call("DELETE", path, undefined, init),
    post: (path: string, payload?: unknown, init?: RequestInit) => call("POST", path, payload, init),
    patch: (path: string, payload?: unknown, init?: RequestInit) => call("PATCH", path, payload, init),
  };
}

function bodyOf({ status, body }) {
  if (status >= 300) throw new Error(`HTTP ${status}: ${JSON.stringify(body)}`);
  return body;
}

/** Makes a key, by default in a fresh workspace. Other options are fields of the request. */
export async function newKey({
  stack = sharedStack(),
  workspace = `test-${randomUUID().slice(0, 13)}`,
  scopes = ["execute", "chat"],
  ...fields
} = {}): Promise<{ id: string; key: string; workspace: string }> {
  const request = { name: "test", workspace, scopes, ...fields };
  const { id, key } = bodyOf(await api(stack.adminKey, stack.urls.agent).post("/v1/keys", request));
  return { id, key, workspace };
}

export function fenced(code: string, language = "python") {
  return `\`\`\`${language}\n${code}\n\`\`\``;
}

/** The body of a request to the tool server. */
export function toolRequest(message: unknown, fields = {}) {
  return { model: "toolyard", messages: [{ role: "user", content: message }], use_agent_tool: true, ...fields };
}

/** Sends a message to the tool server, by default with the admin key. Other options are fields of the request. */
export async function runCode(message: unknown, { stack = sharedStack(), key = stack.adminKey, ...fields } = {}) {
  const body = bodyOf(await api(key, stack.urls.tool).post("/v1/chat/completions", toolRequest(message, fields)));
  const idsAndNames = body.usage.file_ids_names.flatMap(Object.entries);
  return {
    output: body.choices[0].message.content as string,
    exitCode: body.usage.exit_code as number,
    /** File ids by name. */
    files: Object.fromEntries(idsAndNames.map(([id, name]) => [name, id])) as Record<string, string>,
    usage: body.usage,
    body,
  };
}
