import { ToolyardError } from "@toolyard/errors";
import type { ToolQuery } from "./resolved.ts";

export const DRAFT_VERSION = -1;

/** Reads what follows `# tool:`. */
export function generalToolQuery(reference: string): Pick<ToolQuery, "tool" | "version" | "tool_type"> {
  const [, tool, version] = /^([^@]+)(?:@v?(draft|[1-9]\d{0,8}))?$/.exec(reference) ?? [];
  if (!tool) throw new ToolyardError("invalid_request", `"# tool: ${reference}" must be a name, name@3 or name@draft.`);
  return { tool, version: version === "draft" ? DRAFT_VERSION : Number(version ?? 0), tool_type: "general_code" };
}
