import { ToolyardError } from "@toolyard/errors";
import type { Caller } from "@toolyard/rpc";
import type { ToolDocument } from "./documents.ts";
import { changeNoted } from "./noted.ts";
import type { Registry } from "./registry.ts";

export const RESTORABLE_MS = 30 * 24 * 3600 * 1000;

export async function deleteTool(registry: Registry, caller: Caller, id: string): Promise<ToolDocument> {
  const change = async ({ _id }: ToolDocument): Promise<Partial<ToolDocument>> => {
    await registry.agents.refuseIfAttached(_id);
    return { deleted_at: new Date(), taken_name: undefined };
  };
  return changeNoted(registry, caller, id, change, () => [["tool.deleted"]]);
}

export async function restoreTool(registry: Registry, caller: Caller, id: string): Promise<ToolDocument> {
  const change = async ({ name, deleted_at }: ToolDocument): Promise<Partial<ToolDocument>> => {
    if (Date.now() - Number(deleted_at) < RESTORABLE_MS) return { deleted_at: undefined, taken_name: name };
    throw new ToolyardError("not_found", `The tool "${name}" was deleted more than 30 days ago.`);
  };
  return changeNoted(registry, caller, id, change, () => [["tool.restored"]], { deleted: true });
}
