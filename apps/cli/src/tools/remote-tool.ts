/** A tool as the server has it, and how its fields answer to the manifest's. */
import { type Answer, type Api, type Body, dataOf } from "@toolyard/client";
import { allowStatus } from "../client/connect.ts";
import { readExact } from "./exact-yaml.ts";
import type { Manifest } from "./manifest.ts";
import { typeOf } from "./tool-types.ts";

export type Tool = Answer<"getTool">;
export type ToolFields = Body<"updateTool">;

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

/** Lists are spelt as the server stores them, so that equal content compares as equal. */
export function toFields(manifest: Manifest): ToolFields {
  const shared = {
    description: manifest.description,
    dependencies: manifest.pins.map(plainPin).sort(),
    declared_secrets: [...new Set(manifest.secrets)].sort(),
    secret_aliases: manifest.secret_aliases,
    network: { allow: manifest.network.map((rule) => rule.trim()) },
    pool: manifest.pool ?? null,
  };
  if (manifest.type === "typed") {
    const { argument_defaults, import_probes } = manifest;
    return { ...shared, argument_defaults, config: { import_probes } };
  }
  const { prompt, enable_by_default, allowed_callers } = manifest;
  return { ...shared, system_prompt: prompt, enable_by_default, allowed_callers };
}

export function toManifest(tool: Tool): Manifest {
  const shared = {
    description: tool.description,
    source: tool.filename ?? undefined,
    pins: tool.dependencies,
    secrets: tool.declared_secrets,
    secret_aliases: tool.secret_aliases,
    network: tool.network.allow,
    pool: tool.pool ?? undefined,
  };
  const { name, argument_defaults, enable_by_default, allowed_callers } = tool;
  const import_probes = (tool.config.import_probes ?? []) as string[];
  return typeOf(tool) === "typed"
    ? { name, type: "typed", ...shared, argument_defaults, import_probes }
    : { name, type: "general", ...shared, enable_by_default, allowed_callers, prompt: tool.system_prompt };
}

/** The fields that the manifest sets otherwise than the server has them. */
export function changedFields(manifest: Manifest, tool: Tool): ToolFields {
  const current: Record<string, unknown> = toFields(toManifest(tool));
  const differs = ([name, value]: [string, unknown]): boolean =>
    value !== undefined && JSON.stringify(value) !== JSON.stringify(current[name]);
  return Object.fromEntries(Object.entries(toFields(manifest)).filter(differs));
}

function plainPin(pin: string): string {
  const tidied = pin.toLowerCase().replace(/\s*==\s*/, "==");
  return tidied.trim().replace(/^[\w.-]+(?===)/, (name) => name.replace(/[-_.]+/g, "-"));
}
