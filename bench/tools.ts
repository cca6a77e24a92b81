import assert from "node:assert/strict";
import type { Stack } from "../tests/support/stack.ts";
import { postJson } from "./http.ts";

/** Creates, builds, tests and publishes a typed tool, and gives its id. */
export async function publishTool({ urls, adminKey }: Stack, fields: object, sample_input: object): Promise<string> {
  const tools = `${urls.agent}/v1/agents/tools`;
  const { id } = await postJson<{ id: string }>(tools, adminKey, { tool_type: "code", ...fields });
  for (const [step, body] of Object.entries({ introspect: {}, run: { sample_input }, publish: {} })) {
    await postJson(`${tools}/${id}/${step}`, adminKey, body);
  }
  return id;
}

export async function invoke({ urls, adminKey }: Stack, id: string, given: object): Promise<unknown> {
  const url = `${urls.agent}/v1/agents/tools/${id}/invoke`;
  return (await postJson<{ output: unknown }>(url, adminKey, { arguments: given })).output;
}

/** Uploads a general tool, which takes the file's name. */
export async function uploadTool({ urls, adminKey }: Stack, file: File): Promise<void> {
  const body = new FormData();
  body.set("file", file);
  body.set("system_prompt", "Use it.");
  const headers = { authorization: `Bearer ${adminKey}` };
  const response = await fetch(`${urls.agent}/v1/agents/tools/upload`, { method: "POST", headers, body });
  assert.equal(response.status, 201, await response.text());
}
