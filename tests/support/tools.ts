import { randomUUID } from "node:crypto";
import { zipSync } from "fflate";
import { expect } from "vitest";
import { api, newKey, runCode, sharedStack } from "./api.ts";

export const TOOLS = "/v1/agents/tools";
export const SECRETS = "/v1/agents/secrets";

/** The source of a typed tool. Fields and the handler's body are lines of Python. */
export function typedSource({
  prelude = "",
  input = "pass",
  output = "value: Any",
  body = "return Output(value=1)",
} = {}) {
  const indented = (lines: string) => lines.replace(/^/gm, "    ");
  return `${prelude}
from typing import Any
from pydantic import BaseModel, ConfigDict, Field
class Input(BaseModel):
${indented(input)}
class Output(BaseModel):
${indented(output)}
def handler(input: Input) -> Output:
${indented(body)}
`;
}

export function zipOf(files: Record<string, string | Uint8Array>, options = {}) {
  return zipSync(
    Object.fromEntries(Object.entries(files).map(([path, content]) => [path, Buffer.from(content)])),
    options,
  );
}

export function fileForm(filename: string, content: string | Uint8Array, fields = {}) {
  const form = new FormData();
  form.set("file", new Blob([content]), filename);
  for (const [name, value] of Object.entries(fields))
    form.set(name, typeof value === "string" ? value : JSON.stringify(value));
  return form;
}

/** Someone who writes tools, by default in a fresh workspace. Options are those of `newKey`. */
export async function newAuthor({ stack = sharedStack(), ...options } = {}) {
  const account = await newKey({ stack, scopes: ["configure", "chat", "execute"], ...options });
  const http = api(account.key, stack.urls.agent);
  const succeeded = ({ status, body }) => {
    expect(status, JSON.stringify(body)).toBeLessThan(300);
    return body;
  };
  const author = {
    ...account,
    ...http,
    create: async (code_src: string, fields = {}) =>
      succeeded(
        await http.post(TOOLS, { name: `tool_${randomUUID().slice(0, 8)}`, tool_type: "code", code_src, ...fields }),
      ),
    build: async (id: string) => succeeded(await http.post(`${TOOLS}/${id}/introspect`)),
    test: async (id: string, sample_input = {}) => succeeded(await http.post(`${TOOLS}/${id}/run`, { sample_input })),
    invoke: async (id: string, args = {}, fields = {}) =>
      succeeded(await http.post(`${TOOLS}/${id}/invoke`, { arguments: args, ...fields })),
    addSecret: async (name: string, value: string, kind = "secret") =>
      succeeded(await http.post(SECRETS, { name, value, kind })),
    /** Uploads general tools, with a prompt unless one is to be drafted. Gives the answer as it is. */
    upload: (filename: string, content: string | Uint8Array, fields = {}) =>
      http.post(
        `${TOOLS}/upload`,
        fileForm(filename, content, { ...(!("generate_prompt" in fields) && { system_prompt: "Use it." }), ...fields }),
      ),
    /** Runs blocks on the tool server with this key. */
    run: (message: string, fields = {}) => runCode(message, { stack, key: account.key, ...fields }),
    built: async (source: string, fields = {}) => author.build((await author.create(source, fields)).id),
    /** Builds, tests and publishes the draft, and gives the version's number. */
    async release(id: string, sample = {}) {
      await author.build(id);
      expect(await author.test(id, sample)).toMatchObject({ status: "succeeded" });
      return succeeded(await http.post(`${TOOLS}/${id}/publish`)).version_number;
    },
    async published(source: string, fields = {}, sample = {}) {
      const tool = await author.create(source, fields);
      await author.release(tool.id, sample);
      return tool;
    },
  };
  return author;
}
