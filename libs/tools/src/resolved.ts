/** Tools as services ask the registry for them, in order to run them. */
import { entrySchema } from "@toolyard/jobs";
import { z } from "zod";
import { toolTypeSchema } from "./fields.ts";

export const toolQuerySchema = z.object({
  workspace: z.string(),
  key_id: z.string(),
  /** The tool's id or name. */
  tool: z.string().default(""),
  /** 0 asks for the live version, and DRAFT_VERSION for the draft. */
  version: z.int().default(0),
  /** Asks for the draft, which must still have this content. */
  draft_hash: z.string().optional(),
  /** The kind of tool that the caller can use, if it cannot use both. */
  tool_type: toolTypeSchema.optional(),
});
export type ToolQuery = z.input<typeof toolQuerySchema>;

const names = z.array(z.string());

/** Each `_json` field holds the JSON of the tool's author as text, and is empty if the tool has no such schema. */
export const resolvedToolSchema = z.object({
  id: z.string(),
  name: z.string(),
  tool_type: toolTypeSchema,
  description: z.string(),
  /** A draft has version 0. */
  version: z.int(),
  /** The object that holds the code. */
  bundle_key: z.string(),
  pins: names,
  /** This is empty if there are no pins, or if they have not been built yet. */
  environment_id: z.string(),
  lock: names,
  import_probes: names,
  /** If this is not empty, the tool runs only in this pool. */
  pool: z.string(),
  network: names,
  /** The defaults have the vault's variables filled in. */
  argument_defaults_json: z.string(),
  argument_schema_json: z.string(),
  output_schema_json: z.string(),
  /** Only a general tool has the remaining fields. */
  filename: z.string(),
  system_prompt: z.string(),
  entry: entrySchema.optional(),
  imports: names,
});
export type ResolvedTool = z.output<typeof resolvedToolSchema>;
