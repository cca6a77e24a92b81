import { type JsonObject, parseExact } from "@toolyard/exact-json";
import type { ToolDetail, ToolRow, VersionView } from "@toolyard/tools";
import type { Registry } from "../registry.ts";
import {
  type Built,
  type Content,
  contentHash,
  currentBuild,
  type ToolDocument,
  type VersionDocument,
} from "./documents.ts";
import { checkGates, isPublished, unknownDefaults } from "./gates.ts";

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
    config_valid: unknownDefaults(tool).length === 0,
    arg_schema: parsed(tool.build?.argument_schema_json),
    created_at: tool.created_at.toISOString(),
    updated_at: tool.updated_at.toISOString(),
    deleted_at: tool.deleted_at?.toISOString() ?? null,
  };
}

export async function toDetail({ vault, objects }: Registry, tool: ToolDocument): Promise<ToolDetail> {
  const [gates, code] = await Promise.all([
    checkGates(vault, tool),
    objects.getBundle(tool.workspace, tool.draft.bundle),
  ]);
  return {
    ...toRow(tool),
    ...contentFields(tool.draft, tool.build),
    code_src: code.toString(),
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

export function toVersionView(tool: ToolDocument, version: VersionDocument, code?: Buffer): VersionView {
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
      code_src: code?.toString(),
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
): Pick<ToolDetail, "config" | "declared_secrets" | "dependencies" | "argument_defaults" | "output_schema" | "lock"> {
  return {
    config: parsed(content.config_json) ?? {},
    declared_secrets: content.declared_secrets,
    dependencies: content.dependencies,
    argument_defaults: parsed(content.argument_defaults_json) ?? {},
    output_schema: parsed(built?.output_schema_json),
    lock: built?.environment?.lock ?? [],
  };
}
