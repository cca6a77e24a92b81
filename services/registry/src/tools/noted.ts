import type { Caller } from "@toolyard/rpc";
import { type AuditEntry, newEntry } from "../audit/entries.ts";
import { outboxWith } from "../audit/outbox.ts";
import type { ToolDocument } from "./documents.ts";
import type { Registry } from "./registry.ts";
import type { Change } from "./tool-store.ts";

/** What the audit trail says of a change. */
export type Note = [action: string, details?: object];

export function toolEntry(
  caller: Caller,
  { _id, name, revision }: Pick<ToolDocument, "_id" | "name" | "revision">,
  [action, details]: Note,
): AuditEntry {
  return newEntry(caller, action, [_id, name], { revision, ...details });
}

/** Changes a tool, with its audit entries in the same write. `notes` is given the tool as it will be. */
export async function changeNoted(
  { tools, outbox }: Registry,
  caller: Caller,
  id: string,
  change: Change,
  notes: (tool: ToolDocument) => Note[],
  options?: { deleted: boolean },
): Promise<ToolDocument> {
  const withEntries: Change = async (current) => {
    const fields = await change(current);
    if (!fields) return undefined;
    const next = { ...current, ...fields };
    return { ...fields, outbox: outboxWith(current, ...notes(next).map((note) => toolEntry(caller, next, note))) };
  };
  const tool = await tools.change(caller.workspace, id, withEntries, options);
  await outbox.flush("tools", tool);
  return tool;
}
