import { jsonObjectSchema } from "@toolyard/exact-json";
import { KiB, MiB } from "@toolyard/settings";
import { z } from "zod";
import { attachmentsSchema } from "./attachment.ts";
import { variablesSchema } from "./variables.ts";

const kept = <Schema extends z.ZodType>(schema: Schema): z.ZodOptional<z.ZodNullable<Schema>> =>
  schema.nullish().describe("Kept for SLNG's clients; it has no effect");

const agentFields = {
  name: z
    .string()
    .trim()
    .min(1)
    .max(200)
    .refine((name) => !["tools", "secrets"].includes(name), "is reserved"),
  system_prompt: z.string().max(256 * KiB),
  model: z.string().min(1).max(256).nullish().describe("What to ask the model server for, if not TOOLYARD_LLM_MODEL"),
  tool_refs: attachmentsSchema,
  template_defaults: variablesSchema.nullish().describe("Values for `{{name}}` that a call does not give"),
  greeting: kept(z.string().max(16 * KiB)),
  language: kept(z.string().max(64)),
  region: kept(z.string().max(64)),
  models: kept(jsonObjectSchema),
  schema_version: kept(z.int()),
  tool_mode: kept(z.string().max(64)),
  tools: z.array(z.unknown()).max(0, "must be empty: attach tools with `tool_refs`").nullish(),
};

/** So that a client can send back what it has read. */
const readOnly = z
  .unknown()
  .transform(() => undefined)
  .optional()
  .describe("Ignored");
const readOnlyFields = {
  id: readOnly,
  owner: readOnly,
  revision: readOnly,
  created_at: readOnly,
  updated_at: readOnly,
};

const fitsLimit = [
  (agent: object): boolean => JSON.stringify(agent).length <= MiB,
  { error: "must be at most 1 MiB", when: ({ issues }: { issues: unknown[] }): boolean => issues.length === 0 },
] as const;

/** What a request sets, without the fields that it may send only to be ignored. */
export const agentFieldsSchema = z.object(agentFields);
export type AgentFields = z.output<typeof agentFieldsSchema>;

export const newAgentSchema = z
  .strictObject({
    ...agentFields,
    ...readOnlyFields,
    system_prompt: agentFields.system_prompt.default(""),
    tool_refs: agentFields.tool_refs.default([]),
  })
  .refine(...fitsLimit);

const expected_revision = z.int().optional().describe("Refuses the request if the agent has changed since");

export const agentReplacementSchema = newAgentSchema.safeExtend({ expected_revision });

export const agentChangesSchema = z
  .strictObject({ ...agentFields, ...readOnlyFields, expected_revision })
  .partial()
  .refine(...fitsLimit);

export const agentSchema = z.object({
  id: z.string(),
  ...agentFields,
  owner: z.string(),
  revision: z.int(),
  created_at: z.iso.datetime(),
  updated_at: z.iso.datetime(),
});
export type Agent = z.output<typeof agentSchema>;
