/** Tools as MongoDB holds them. Free-form JSON is kept as text: MongoDB would round its numbers and refuse some keys. */

import { hash } from "node:crypto";
import type { Entry, Problem } from "@toolyard/jobs";
import type { Importable } from "@toolyard/prompts";
import { objectKeys } from "@toolyard/store";
import type { RunStatus, ToolType } from "@toolyard/tools";
import type { WithOutbox } from "../audit/outbox.ts";
import type { Environment } from "../objects/stored-objects.ts";

/** Someone's consent that this code may read a secret. It holds if they own the secret or were an admin. */
export interface Grant {
  name: string;
  owner: string;
  is_admin: boolean;
}

/** What a version freezes. */
export interface Content {
  description: string;
  /** The hash of the code. */
  bundle: string;
  dependencies: string[];
  declared_secrets: string[];
  argument_defaults_json: string;
  import_probes: string[];
  config_json: string;
  secret_aliases: Record<string, string>;
  // The rest are a general tool's.
  system_prompt: string;
  filename?: string | undefined;
  /** Its file among the upload's, unless a ZIP was kept whole. */
  entry_path?: string | undefined;
}

export interface Built {
  environment?: Environment | undefined;
  argument_schema_json?: string | undefined;
  output_schema_json?: string | undefined;
  general?: { entry: Entry; imports: string[]; warnings: string[]; importable: Importable } | undefined;
}

export interface VersionDocument {
  _id: string;
  tool_id: string;
  workspace: string;
  number: number;
  name: string;
  content: Content;
  built: Built;
  grants: Grant[];
  published_at: Date;
  published_by: string;
  /** The stored objects and the vault's entries that it refers to. */
  objects: string[];
  vault_names: string[];
}

export interface ToolDocument extends WithOutbox {
  name: string;
  /** The name, until the tool is deleted. A unique index is on this. */
  taken_name?: string | undefined;
  tool_type: ToolType;
  owner: string;
  enable_by_default: boolean;
  allowed_callers: string[];
  /** Rules for every version, so that taking one away holds at once. */
  network?: string[] | undefined;
  pool?: string | undefined;
  /** Every write names the count that it read, so that none is lost. */
  writes: number;
  revision: number;
  draft: Content;
  grants: Grant[];
  /** The last build that succeeded, and the last that failed, each with the `buildHash` of what was built. */
  build?: (Built & { hash: string }) | undefined;
  failed_build?: (Problem & { hash: string }) | undefined;
  last_run_status?: RunStatus | undefined;
  /** The `contentHash` of the last draft that ran successfully. */
  proven_hash?: string | undefined;
  /**
   * The newest version is part of the tool, so that checking the gates and publishing are one write.
   * It moves to the collection of versions before the next takes its place.
   */
  newest?: VersionDocument | undefined;
  /** Numbers are never used again, also when a version is deleted. */
  published_count: number;
  live_version?: number | undefined;
  deleted_versions?: number[] | undefined;
  objects: string[];
  vault_names: string[];
  created_at: Date;
  updated_at: Date;
  deleted_at?: Date | undefined;
}

export const VARIABLE_REFERENCE = /\{\{\s*\$([A-Z][A-Z0-9_]*)\s*\}\}/g;

const digest = (parts: unknown[]): string => hash("sha256", JSON.stringify(parts));

/** What a build depends on. */
export function buildHash({ bundle, dependencies, import_probes }: Content): string {
  return digest([bundle, dependencies, import_probes]);
}

/** What a successful run proves. */
export function contentHash(content: Content): string {
  const { bundle, entry_path, dependencies, declared_secrets, secret_aliases, argument_defaults_json } = content;
  return digest([bundle, entry_path, dependencies, declared_secrets, secret_aliases, argument_defaults_json]);
}

export function currentBuild({ build, draft }: ToolDocument): Built | undefined {
  return build?.hash === buildHash(draft) ? build : undefined;
}

export function variablesIn({ argument_defaults_json }: Content): string[] {
  return [...new Set(argument_defaults_json.matchAll(VARIABLE_REFERENCE).map(([, name = ""]) => name))];
}

export function referencesOf(
  workspace: string,
  content: Content,
  built?: Built,
): Pick<ToolDocument, "objects" | "vault_names"> {
  const environments = built?.environment ? [objectKeys.environment(built.environment.id)] : [];
  return {
    objects: [objectKeys.bundle(workspace, content.bundle), ...environments],
    vault_names: [...content.declared_secrets, ...variablesIn(content)],
  };
}
