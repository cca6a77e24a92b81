import { ToolyardError } from "@toolyard/errors";
import type { Caller } from "@toolyard/rpc";
import type { Gates, PublishResult } from "@toolyard/tools";
import { requireRevision } from "../database/revisions.ts";
import { referencesOf, type ToolDocument, type VersionDocument } from "./documents.ts";
import { checkGates, failedGates, isPublished } from "./gates.ts";
import { changeNoted } from "./noted.ts";
import type { Registry } from "./registry.ts";
import type { Change } from "./tool-store.ts";

/** The gates are checked on the very draft that the write replaces, so an edit in between cannot skip one. */
export async function publishTool(
  registry: Registry,
  caller: Caller,
  id: string,
  expectedRevision?: number,
): Promise<PublishResult> {
  let checks = {} as Gates;
  const change: Change = async (current) => {
    requireRevision("draft", current, expectedRevision);
    checks = await checkGates(registry.vault, current);
    return publication(current, checks, caller);
  };
  const tool = await changeNoted(registry, caller, id, change, (it) => [
    ["tool.published", { version: it.live_version }],
  ]);
  const failed = failedGates(checks);
  if (failed.length > 0)
    return { published: false, version_number: null, checks, detail: `Failed gates: ${failed.join("; ")}` };
  return { published: true, version_number: tool.live_version ?? null, checks };
}

/** The fields that put a tool's draft live, if it passes the gates. */
export function publication(tool: ToolDocument, checks: Gates, caller: Caller): Partial<ToolDocument> | undefined {
  if (failedGates(checks).length > 0) return undefined;
  if (isPublished(tool)) return { live_version: tool.published_count };
  const newest = freeze(tool, caller);
  return { newest, published_count: newest.number, live_version: newest.number };
}

function freeze(
  { _id, workspace, name, draft, grants, build, published_count }: ToolDocument,
  caller: Caller,
): VersionDocument {
  const number = published_count + 1;
  const { hash: _, ...built } = build ?? { hash: "" };
  return {
    _id: `${_id}/${number}`,
    tool_id: _id,
    workspace,
    number,
    name,
    content: draft,
    built,
    grants,
    published_at: new Date(),
    published_by: caller.owner,
    ...referencesOf(workspace, draft, built),
  };
}

export async function makeVersionLive(
  registry: Registry,
  caller: Caller,
  id: string,
  number: number,
): Promise<ToolDocument> {
  const change: Change = async (current) => ({
    live_version: (await registry.tools.version(current, number)).number,
  });
  return changeNoted(registry, caller, id, change, () => [["tool.rolled_back", { version: number }]]);
}

export async function deleteVersion(
  registry: Registry,
  caller: Caller,
  id: string,
  number: number,
): Promise<ToolDocument> {
  const change: Change = async (current) => {
    await registry.tools.version(current, number);
    await registry.agents.refuseIfAttached(current._id, number);
    if (number === current.live_version) {
      throw new ToolyardError("conflict", `Version ${number} is live. Make another live first, or delete the tool.`);
    }
    const newest = current.newest?.number === number ? { newest: undefined } : {};
    return { ...newest, deleted_versions: [...(current.deleted_versions ?? []), number] };
  };
  const tool = await changeNoted(registry, caller, id, change, () => [["tool.version_deleted", { version: number }]]);
  await registry.tools.dropVersion(tool, number);
  return tool;
}
