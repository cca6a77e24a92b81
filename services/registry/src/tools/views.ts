import { type JsonObject, parseExact } from "@toolyard/exact-json";
import { checkPrompt } from "@toolyard/prompts";
import { type Caller, ownsOrAdministers } from "@toolyard/rpc";
import { isArchive } from "@toolyard/sources";
import type { ToolDetail, ToolRow, VersionView } from "@toolyard/tools";
import {
  type Built,
  type Content,
  contentHash,
  currentBuild,
  type ToolDocument,
  type VersionDocument,
} from "./documents.ts";
import { checkGates, isPublished, unknownDefaults } from "./gates.ts";
import type { Registry } from "./registry.ts";

const parsed = (json: string | undefined): JsonObject | null => (json ? (parseExact(json) as JsonObject) : null);

export function toRow(tool: ToolDocument): ToolRow {
  return {
    id: tool._id,
    name: tool.name,
    tool_type: tool.tool_type,
    description: tool.draft.description,
    owner: tool.owner,
    scope: "organisation",
    last_run_status: tool.last_run_status ?? null,
    latest_version: latestVersion(tool),
    live_version: tool.live_version ?? null,
    enable_by_default: tool.enable_by_default,
    config_valid: unknownDefaults(tool).length === 0,
    arg_schema: parsed(tool.build?.argument_schema_json),
    created_at: tool.created_at.toISOString(),
    updated_at: tool.updated_at.toISOString(),
    deleted_at: tool.deleted_at?.toISOString() ?? null,
  };
}

/** A general tool's source is for its owner, as its download is. */
export async function codeOf(
  { objects }: Registry,
  caller: Caller,
  tool: ToolDocument,
  content: Content,
): Promise<string | null> {
  if (content.filename && (isArchive(content.filename) || !ownsOrAdministers(caller, tool.owner))) return null;
  return (await objects.getBundle(tool.workspace, content.bundle)).toString();
}

function warningsOf({ name, draft, build }: ToolDocument): string[] {
  if (!build?.general) return [];
  return [...build.general.warnings, ...checkPrompt(name, draft.system_prompt, build.general.importable)];
}

export async function toDetail(registry: Registry, caller: Caller, tool: ToolDocument): Promise<ToolDetail> {
  const [gates, code] = await Promise.all([
    checkGates(registry.vault, tool),
    codeOf(registry, caller, tool, tool.draft),
  ]);
  return {
    ...toRow(tool),
    ...contentFields(tool.draft, tool.build),
    code_src: code,
    pool: tool.pool ?? null,
    network: { allow: tool.network ?? [] },
    allowed_callers: tool.allowed_callers,
    warnings: warningsOf(tool),
    organisation_id: tool.workspace,
    source: "org",
    revision: tool.revision,
    content_hash: contentHash(tool.draft),
    is_current_hash_green: gates.green_run.passed,
    is_current_version: isPublished(tool),
    schema_stale: !currentBuild(tool),
    gate_status: gates,
  };
}

export function toVersionView(tool: ToolDocument, version: VersionDocument, code?: string | null): VersionView {
  const { content, built } = version;
  return {
    tool_id: tool._id,
    version_number: version.number,
    content_hash: contentHash(content),
    published_at: version.published_at.toISOString(),
    published_by: version.published_by,
    is_live: version.number === tool.live_version,
    snapshot_json: {
      name: version.name,
      tool_type: tool.tool_type,
      description: content.description,
      ...contentFields(content, built),
      argument_schema: parsed(built.argument_schema_json),
      code_src: code,
    },
  };
}

function latestVersion({ published_count, deleted_versions = [] }: ToolDocument): number | null {
  let number = published_count;
  while (deleted_versions.includes(number)) number--;
  return number || null;
}

function contentFields(
  content: Content,
  built: Built | undefined,
): Omit<VersionView["snapshot_json"], "name" | "tool_type" | "description" | "argument_schema" | "code_src"> {
  return {
    config: parsed(content.config_json) ?? {},
    declared_secrets: content.declared_secrets,
    secret_aliases: content.secret_aliases,
    dependencies: content.dependencies,
    system_prompt: content.system_prompt,
    filename: content.filename ?? null,
    argument_defaults: parsed(content.argument_defaults_json) ?? {},
    output_schema: parsed(built?.output_schema_json),
    lock: built?.environment?.lock ?? [],
  };
}
