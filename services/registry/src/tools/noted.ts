import type { Caller } from "@toolyard/rpc";
import type { Registry } from "../registry.ts";
import type { ToolDocument } from "./documents.ts";

/** Records and announces a change of a tool, and gives the tool back. */
export async function noted(
  { changes }: Registry,
  caller: Caller,
  action: string,
  tool: ToolDocument,
  details: object = {},
): Promise<ToolDocument> {
  await changes.toTools(caller, action, [tool._id, tool.name], { revision: tool.revision, ...details });
  return tool;
}
