/** How a tool's fields on the server answer to the manifest's. */
import type { Body } from "@toolyard/client";
import { readPin } from "@toolyard/tools/pins";
import type { Manifest } from "./manifest.ts";
import type { Tool } from "./remote-tool.ts";
import { typeOf } from "./tool-types.ts";

export type ToolFields = Body<"updateTool">;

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

/** What is no pin stays as it is written, for the server to refuse. */
function plainPin(entry: string): string {
  const read = readPin(entry);
  return "pin" in read ? read.pin : entry;
}
