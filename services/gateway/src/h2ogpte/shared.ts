import { ToolyardError } from "@toolyard/errors";
import type { Caller } from "@toolyard/rpc";
import type { ToolDetail } from "@toolyard/tools";
import { z } from "zod";
import type { Gateway } from "../gateway.ts";

export const AGENTS = "/api/v1/agents";
export const config = { access: ["configure"] } as const;

export const idsParams = z.object({ id: z.string().describe("One id, or several joined by commas") });
export const countSchema = z.object({ count: z.int() });

export function idsOf({ id }: z.output<typeof idsParams>): string[] {
  return [...new Set(id.split(","))];
}

type Tools = Gateway["registry"]["tools"];
const PAGE_SIZE = 200;

export async function generalTool(tools: Tools, caller: Caller, idOrName: string): Promise<ToolDetail> {
  const tool = await tools.GetTool({ caller, tool: idOrName });
  if (tool.tool_type === "general_code") return tool;
  throw new ToolyardError("not_found", `"${tool.name}" is not a general_code tool. Manage it at /v1/agents/tools.`);
}

/** One at a time, since each comes with its source. */
export async function* generalTools(tools: Tools, caller: Caller): AsyncGenerator<ToolDetail> {
  for (let offset = 0; ; offset += PAGE_SIZE) {
    const { tools: rows } = await tools.ListTools({ caller, tool_type: "general_code", limit: PAGE_SIZE, offset });
    for (const { id } of rows) {
      try {
        yield await generalTool(tools, caller, id);
      } catch (error) {
        const wasJustDeleted = error instanceof ToolyardError && error.code === "not_found";
        if (!wasJustDeleted) throw error;
      }
    }
    if (rows.length < PAGE_SIZE) return;
  }
}
