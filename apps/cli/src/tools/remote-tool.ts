/** A tool as the server has it. */
import { type Answer, type Api, dataOf } from "@toolyard/client";
import { allowStatus } from "../client/connect.ts";
import { readExact } from "./exact-yaml.ts";

export type Tool = Answer<"getTool">;

/** The body of a call made with `parseAs: "text"`, with every digit of its numbers. */
export async function exactDataOf<Data>(call: Promise<{ data?: string }>): Promise<Data> {
  return readExact(await dataOf(call), "The server's answer") as Data;
}

export function getTool(api: Api, id: string): Promise<Tool> {
  return exactDataOf(api.GET("/v1/agents/tools/{id}", { params: { path: { id } }, parseAs: "text" }));
}

/** The draft's source, or undefined if this key may not read it. */
export async function getSource(api: Api, { id, tool_type, code_src }: Tool): Promise<Buffer | undefined> {
  const text = code_src === null ? undefined : Buffer.from(code_src);
  if (tool_type === "code") return text;
  const download = api.GET("/v1/agents/tools/{id}/download", { params: { path: { id } }, parseAs: "arrayBuffer" });
  const bytes = await dataOf(download).catch(allowStatus(403));
  return bytes ? Buffer.from(bytes) : text;
}
