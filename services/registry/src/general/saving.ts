/** A general tool is read whenever it is saved, and each edit of a published one is a new version. */
import { ToolyardError } from "@toolyard/errors";
import type { Caller } from "@toolyard/rpc";
import { isArchive, readSource } from "@toolyard/sources";
import type { NewTool, ToolChanges } from "@toolyard/tools";
import { type Content, currentBuild, type ToolDocument } from "../tools/documents.ts";
import { createTool, type Prepared, restoreDraft, updateTool } from "../tools/drafts.ts";
import { isPublished } from "../tools/gates.ts";
import { publishTool } from "../tools/publishing.ts";
import type { Registry } from "../tools/registry.ts";
import { checkName, soleTarget } from "../upload-targets.ts";
import { readUpload, requireUsable } from "./reading.ts";

export const PROMPT_NEEDED =
  "A general tool needs a `system_prompt`. An upload can have one drafted, with `generate_prompt`.";

export async function pasteTool(registry: Registry, caller: Caller, fields: NewTool): Promise<ToolDocument> {
  if (!fields.system_prompt?.trim())
    throw new ToolyardError("validation_failed", PROMPT_NEEDED, { param: "system_prompt" });
  const prepared = await readPasted(registry, caller, `${checkName(fields.name)}.py`, fields.name, fields);
  return published(registry, caller, await createTool(registry, caller, fields, prepared));
}

export async function editTool(
  registry: Registry,
  caller: Caller,
  tool: ToolDocument,
  fields: ToolChanges,
): Promise<ToolDocument> {
  if (fields.system_prompt?.trim() === "")
    throw new ToolyardError("validation_failed", PROMPT_NEEDED, { param: "system_prompt" });
  const { filename = "", dependencies } = tool.draft;
  const name = checkName(fields.name ?? tool.name);
  const pins = fields.dependencies ?? dependencies;
  const pool = fields.pool === undefined ? tool.pool : (fields.pool ?? undefined);
  let prepared: Prepared | undefined;
  if (fields.code_src !== undefined) {
    if (isArchive(filename))
      throw new ToolyardError("conflict", "This tool is a ZIP. Upload a new one with `replace`.");
    prepared = await readPasted(registry, caller, filename, name, { ...fields, dependencies: pins, pool });
  } else if (fields.dependencies || name !== tool.name || !currentBuild(tool)) {
    prepared = await readStored(registry, caller, name, { ...tool.draft, dependencies: pins }, pool);
  }
  // What was read holds the code and pins of that revision, and would undo any edit since.
  const expected_revision = fields.expected_revision ?? (prepared && tool.revision);
  return updateTool(registry, caller, tool._id, { ...fields, expected_revision }, prepared, (before) => {
    // After a rollback, or over an unpublished upload, an edit of something else must not put the draft's code live.
    const wasLive = isPublished(before) && before.live_version === before.published_count;
    return fields.publish !== false && (wasLive || (before.published_count > 0 && fields.code_src !== undefined));
  });
}

/** A version from before a rename is read again, or it would not import under today's name. */
export async function restoreGeneralDraft(
  registry: Registry,
  caller: Caller,
  tool: ToolDocument,
  number: number,
  expectedRevision: number | undefined,
): Promise<ToolDocument> {
  const { name, content } = await registry.tools.version(tool, number);
  const prepared = name === tool.name ? undefined : await readStored(registry, caller, tool.name, content, tool.pool);
  return restoreDraft(registry, caller, tool._id, number, expectedRevision, prepared?.built);
}

async function readStored(
  registry: Registry,
  caller: Caller,
  name: string,
  { bundle, filename = "", entry_path, dependencies }: Content,
  pool: string | undefined,
): Promise<Prepared> {
  const upload = { bundle, filename, pins: dependencies };
  const [reading] = await readUpload(registry, caller, upload, [{ name, path: entry_path }], pool);
  return { content: { bundle, filename, entry_path, dependencies }, built: requireUsable(reading).built };
}

async function readPasted(
  registry: Registry,
  caller: Caller,
  filename: string,
  name: string,
  fields: ToolChanges,
): Promise<Prepared> {
  // It is stored as UTF-8, whatever a coding line in the pasted text says.
  const code = Buffer.from((fields.code_src ?? "").replace(/^((?:.*\n)?[ \t]*#.*?coding[:=][ \t]*)[-\w.]+/, "$1utf-8"));
  const target = soleTarget(filename, await readSource(filename, code, registry.limits), name);
  const upload = {
    bundle: await registry.objects.putBundle(caller.workspace, code),
    filename,
    pins: fields.dependencies ?? [],
  };
  const [reading] = await readUpload(registry, caller, upload, [target], fields.pool ?? undefined);
  const content: Partial<Content> = {
    bundle: upload.bundle,
    filename,
    entry_path: target.path,
    dependencies: upload.pins,
  };
  return { content, built: requireUsable(reading).built };
}

/** If a gate fails, the tool stays a draft, and its `gate_status` says why. */
export async function published(registry: Registry, caller: Caller, tool: ToolDocument): Promise<ToolDocument> {
  await publishTool(registry, caller, tool._id);
  return registry.tools.get(caller.workspace, tool._id);
}
