/** Tools as callers see them, in SLNG's shapes. The registry makes these, and the gateway passes them on. */
import { jsonObjectSchema } from "@toolyard/exact-json";
import { z } from "zod";
import { toolTypeSchema } from "./fields.ts";

const time = z.iso.datetime();
export const gateSchema = z.object({ passed: z.boolean(), detail: z.string().nullable() });
export type Gate = z.output<typeof gateSchema>;

export const gatesSchema = z.object({
  static: z.object({
    parse: gateSchema,
    models: gateSchema,
    schema: gateSchema,
    secrets_exist: gateSchema,
    secrets_granted: gateSchema,
    name_unique: gateSchema,
  }),
  prompt_present: gateSchema,
  config_valid: gateSchema,
  code_environment: gateSchema,
  content_current: gateSchema,
  green_run: gateSchema.extend({ proven_hash: z.string().nullable() }),
});
export type Gates = z.output<typeof gatesSchema>;

export const runStatusSchema = z.enum(["succeeded", "failed", "timed_out"]);
export type RunStatus = z.output<typeof runStatusSchema>;

export const toolRowSchema = z.object({
  id: z.string(),
  name: z.string(),
  tool_type: toolTypeSchema,
  description: z.string(),
  owner: z.string(),
  scope: z.literal("organisation"),
  last_run_status: runStatusSchema.nullable(),
  latest_version: z.int().nullable(),
  live_version: z.int().nullable().describe("What callers get unless they name another"),
  enable_by_default: z.boolean(),
  config_valid: z.boolean(),
  arg_schema: jsonObjectSchema.nullable(),
  created_at: time,
  updated_at: time,
  deleted_at: time.nullable(),
});
export type ToolRow = z.output<typeof toolRowSchema>;

const contentFields = {
  config: jsonObjectSchema,
  declared_secrets: z.array(z.string()),
  secret_aliases: z.record(z.string(), z.string()),
  dependencies: z.array(z.string()),
  system_prompt: z.string(),
  filename: z.string().nullable().describe("What a general tool was uploaded as"),
  argument_defaults: jsonObjectSchema,
  output_schema: jsonObjectSchema.nullable(),
  lock: z.array(z.string()).describe("Every package that the pins resolved to"),
};

export const toolDetailSchema = toolRowSchema.extend({
  ...contentFields,
  code_src: z.string().nullable().describe("Null for a ZIP, and for someone else's general tool"),
  pool: z.string().nullable(),
  network: z.object({ allow: z.array(z.string()) }),
  allowed_callers: z.array(z.string()),
  warnings: z.array(z.string()).describe("About a general tool's prompt and imports"),
  organisation_id: z.string().describe("The workspace"),
  source: z.literal("org"),
  revision: z.int().describe("Counts the edits of the draft"),
  content_hash: z.string(),
  is_current_hash_green: z.boolean(),
  is_current_version: z.boolean(),
  schema_stale: z.boolean(),
  gate_status: gatesSchema,
});
export type ToolDetail = z.output<typeof toolDetailSchema>;

export const versionSchema = z.object({
  tool_id: z.string(),
  version_number: z.int(),
  content_hash: z.string(),
  published_at: time,
  published_by: z.string(),
  is_live: z.boolean(),
  snapshot_json: z.object({
    name: z.string(),
    tool_type: toolTypeSchema,
    description: z.string(),
    ...contentFields,
    argument_schema: jsonObjectSchema.nullable(),
    code_src: z.string().nullish().describe("Left out of lists"),
  }),
});
export type VersionView = z.output<typeof versionSchema>;

export const uploadResultSchema = z.object({
  tools: z.array(toolDetailSchema),
  skipped: z.array(z.object({ name: z.string(), reason: z.string() })),
});
export type UploadResult = z.output<typeof uploadResultSchema>;

export const publishResultSchema = z.object({
  published: z.boolean(),
  version_number: z.int().nullable(),
  checks: gatesSchema,
  detail: z.string().optional().describe("On a refusal, each gate that failed"),
});
export type PublishResult = z.output<typeof publishResultSchema>;

export const runResultSchema = z.object({
  status: runStatusSchema,
  output: z.unknown().describe("What the handler returned; null unless it succeeded"),
  logs: z.string().describe("What the tool printed"),
  error: z.string().nullable(),
  validation: z.string().describe("What is wrong with the input or the output; empty if nothing is"),
  duration_ms: z.number(),
  execution_id: z.string(),
});
export type RunResult = z.output<typeof runResultSchema>;

/** Between services, the output stays the JSON text that the tool wrote. */
export const exactRunResultSchema = runResultSchema
  .omit({ output: true })
  .extend({ output_json: z.string().nullable() });
export type ExactRunResult = z.output<typeof exactRunResultSchema>;
