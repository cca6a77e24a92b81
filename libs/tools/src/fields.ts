/** What callers may send to describe a tool or a secret. */
import { jsonObjectSchema } from "@toolyard/exact-json";
import { tokenSchema } from "@toolyard/jobs";
import { rulesSchema } from "@toolyard/network";
import { KiB, MiB } from "@toolyard/settings";
import { z } from "zod";
import { pinsSchema } from "./pins.ts";

/** MCP's clients get the first beside the workspace's tools. SLNG's agents have the others built in. */
const RESERVED_TOOL_NAMES = [
  "run_code",
  "end_call",
  "detected_answering_machine",
  "get_current_datetime",
  "get_user_phone_number",
  "set_runtime_variables",
];
/** A secret becomes an environment variable, and these would change how Python or the shell starts. */
const RESERVED_VARIABLE = /^(?:PATH|HOME|USER|LANG|IFS|ENV|BASH_ENV|TMPDIR|LC_\w*|LD_\w*|PYTHON[A-Z]*)$/;

export const toolNameSchema = z
  .string()
  .regex(/^[A-Za-z0-9_-]{1,200}$/, "must be 1 to 200 letters, digits, hyphens or underscores")
  .refine((name) => !RESERVED_TOOL_NAMES.includes(name), "is reserved");

export const secretNameSchema = z
  .string()
  .regex(/^[A-Z][A-Z0-9_]{0,63}$/, "must be 1 to 64 capitals, digits or underscores, starting with a capital")
  .refine((name) => !RESERVED_VARIABLE.test(name), "is a variable that the sandbox itself needs");

export const secretValueSchema = z
  .string()
  .max(16 * KiB)
  .regex(/\S/, "must not be blank")
  .refine((value) => value.isWellFormed() && !value.includes("\0"), "must be text without NUL characters");

export const toolTypeSchema = z.enum(["code", "general_code"]);
export type ToolType = z.output<typeof toolTypeSchema>;

const smallObjectSchema = jsonObjectSchema.refine((value) => JSON.stringify(value).length <= 64 * KiB, {
  error: "must be at most 64 KiB",
  when: ({ issues }) => issues.length === 0,
});

const configSchema = z.strictObject({
  type: toolTypeSchema.optional(),
  import_probes: z
    .array(
      z
        .string()
        .max(200)
        .regex(/^[A-Za-z_][\w.]*$/, "must be a module's name"),
    )
    .max(100)
    .default([])
    .describe("Modules that the build imports, to prove that they are installed"),
  egress: smallObjectSchema.optional().describe("Accepted for SLNG's clients; it has no effect"),
});

const draftFields = {
  name: toolNameSchema,
  description: z.string().max(2000).describe("Tells a model what the tool is for"),
  code_src: z.string().max(MiB).describe("Python source. If it is empty, a starter example takes its place"),
  declared_secrets: z
    .array(secretNameSchema)
    .max(32)
    .transform((names) => [...new Set(names)].sort())
    .describe("Sending this gives the tool those secrets that you own"),
  dependencies: pinsSchema.describe("Exact pins, such as `humanize==4.12.3`"),
  argument_defaults: smallObjectSchema.describe(
    "Values for arguments that a caller leaves out. `{{$NAME}}` in a string is a vault variable",
  ),
  config: configSchema,
  secret_aliases: z
    .record(secretNameSchema, secretNameSchema)
    .describe("For a declared secret that the code reads under another name: {VARIABLE: SECRET}"),
  system_prompt: z
    .string()
    .max(64 * KiB)
    .describe("A general tool's: tells a model when and how to call it"),
  enable_by_default: z.boolean().describe("Gives a general tool to every agent chat of the workspace"),
  pool: tokenSchema.nullable().describe("The only pool that may run it; null for any"),
  network: z
    .strictObject({ allow: rulesSchema })
    .nullable()
    .describe("The hosts and ports that it may reach. Only an admin can set this"),
  allowed_callers: z
    .array(z.string().max(64))
    .max(1000)
    .describe('Who else may name a general tool that has secrets or network: key ids, or "workspace"'),
};

export const newToolSchema = z
  .strictObject(draftFields)
  .partial()
  .extend({ name: toolNameSchema, tool_type: toolTypeSchema });
export type NewTool = z.output<typeof newToolSchema>;

export const toolChangesSchema = z
  .strictObject(draftFields)
  .partial()
  .extend({
    expected_revision: z.int().optional().describe("Refuses the edit if the draft has changed since"),
    publish: z.literal(false).optional().describe("Keeps an edit of a general tool from going live"),
  });
export type ToolChanges = z.output<typeof toolChangesSchema>;

const flag = (fallback: boolean): z.ZodDefault<z.ZodType<boolean, string>> => z.stringbool().default(fallback);

/** The end is looked for only from the start of a run: trying every place in a long one would take hours. */
const LIST_PUNCTUATION = /^[\s[\]"]+|(?<![\s"])[\s"]+(?:\]\s*)?$/g;

/** A form's list: JSON, or separated by commas or lines. */
function formList<Item>(list: z.ZodType<Item[], string[]>): z.ZodOptional<z.ZodType<Item[], string>> {
  const split = (text: string): string[] => text.split(/[,\n]/).map((item) => item.replace(LIST_PUNCTUATION, ""));
  return z
    .string()
    .transform((text) => split(text).filter(Boolean))
    .pipe(list)
    .optional();
}

/** In a query or a form. */
export const expectedRevisionText = z.coerce
  .number()
  .pipe(z.int32())
  .optional()
  .describe("Refuses the request if the draft has changed since");

/** The text fields of an upload's form. */
export const uploadOptionsSchema = z.strictObject({
  name: z.string().trim().max(200).optional().describe("By default, the file's name"),
  description: draftFields.description.optional(),
  system_prompt: draftFields.system_prompt.optional(),
  generate_prompt: flag(false).describe("Drafts the prompt of each tool that is given none"),
  keep_prompt: flag(false).describe("A tool that is replaced keeps its prompt, whatever new tools get"),
  unzip: flag(false).describe("Makes a tool of each top-level file of a ZIP"),
  enable_by_default: z.stringbool().optional(),
  declared_secrets: formList(draftFields.declared_secrets),
  dependencies: formList(pinsSchema),
  pool: tokenSchema.optional().describe("The only pool that may run it"),
  replace: flag(false).describe("A tool of the same name gets a new version"),
  publish: flag(true),
  expected_revision: expectedRevisionText,
});
export type UploadOptions = z.output<typeof uploadOptionsSchema>;

/** The text fields of a prompt draft's form. */
export const draftOptionsSchema = uploadOptionsSchema.pick({ name: true, description: true, pool: true });
