import { ToolyardError } from "@toolyard/errors";
import { type Caller, isAdmin, ownsOrAdministers } from "@toolyard/rpc";
import type { ToolChanges } from "@toolyard/tools";
import { type Content, contentHash, type ToolDocument } from "./documents.ts";

/** A tool's rules after a request. Clients send back what they have read, so only a change needs an admin. */
export function networkAfter(caller: Caller, { network }: ToolChanges, before: string[] = []): string[] {
  const after = network === undefined ? before : (network?.allow ?? []).map((rule) => rule.trim());
  if (isAdmin(caller) || after.join() === before.join()) return after;
  throw new ToolyardError("forbidden", "Only an admin can set a tool's network.", { param: "network" });
}

/** The admin has trusted the tool's owner with the network, and nobody else. */
export function requireRightToEdit(caller: Caller, tool: ToolDocument, draft: Content): void {
  if (!tool.network?.length || ownsOrAdministers(caller, tool.owner) || contentHash(draft) === contentHash(tool.draft))
    return;
  throw new ToolyardError(
    "forbidden",
    `"${tool.name}" has network access, so only its owner (${tool.owner}) or an admin can change what it runs.`,
  );
}
