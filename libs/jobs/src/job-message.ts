/** A job as it is written in JSON: one flat object, whose fields tell its kind. */
import { jsonObjectSchema, mayBeInexact, parseExact } from "@toolyard/exact-json";
import { KiB, MiB } from "@toolyard/settings";
import { z } from "zod";
import { tokenSchema } from "./ids.ts";
import { JOB_VERSIONS, SCHEMA_VERSION } from "./versions.ts";

export const DEFAULT_TIMEOUT_SECONDS = 120;
export const DEFAULT_TOTAL_TIMEOUT_SECONDS = 3000;
export const MAX_TIMEOUT_SECONDS = 86_400;
export const timeoutSchema = z.number().positive().max(MAX_TIMEOUT_SECONDS);

const blockSchema = z.strictObject({
  language: z.string().describe("A fence's tag, such as `python` or `sh`; empty if there is none"),
  code: z.string(),
  filename: z.string().optional().describe("Saves the block under this path in the working folder"),
  execute: z.boolean().default(true).describe("False saves the block without running it"),
  tool: z.string().max(220).optional().describe("A general tool, as `name`, `name@3` or `name@draft`"),
  stdin: z.string().optional(),
});
export type Block = z.output<typeof blockSchema>;

export const callSchema = z.strictObject({
  tool: z.string().max(200).describe("A typed tool's id or name"),
  version: z.int().positive().max(1e9).optional().describe("By default, the live one"),
  arguments: jsonObjectSchema.default({}),
  draft: z.string().max(64).optional().describe("Tests the draft, which must have this content hash"),
});
export type Call = z.output<typeof callSchema>;

const buildSchema = z.strictObject({ tool: z.string().max(200), draft: z.string().max(64) });
export type Build = z.output<typeof buildSchema>;

/** An upload that need not be a tool yet. */
export const uploadSchema = z.strictObject({
  bundle: z.string().regex(/^[0-9a-f]{64}$/),
  filename: z.string().max(255),
  pins: z.array(z.string().regex(/^[a-z0-9][\w.-]*==[\w.+!-]+$/)).max(100),
  environment_id: tokenSchema.optional().describe("If the pins have been installed"),
});
export type Upload = z.output<typeof uploadSchema>;

export const targetSchema = z.strictObject({ name: z.string().max(200), path: z.string().max(4096).optional() });
export type Target = z.output<typeof targetSchema>;

const inspectSchema = z.strictObject({
  upload: uploadSchema,
  targets: z.array(targetSchema).describe("The tools to find, each perhaps in a given file"),
  example: z.string().optional().describe("A program whose call is checked against the signature"),
});
export type Inspect = z.output<typeof inspectSchema>;

/** Where a general tool's function is, and whether a module of the tool's name must be made to offer it. */
export const entrySchema = z.object({ module: z.string(), function: z.string(), is_aliased: z.boolean() });
export type Entry = z.output<typeof entrySchema>;

const trialSchema = z.strictObject({
  upload: uploadSchema,
  name: z.string().max(200),
  entry: entrySchema,
  variables: z.record(z.string(), z.string()),
});
export type Trial = z.output<typeof trialSchema>;

export const jobFields = {
  v: z.literal(JOB_VERSIONS).default(SCHEMA_VERSION).describe("The version of this format"),
  id: tokenSchema.describe("Up to 64 letters, digits, `-` and `_`. In a workspace, one id never makes a second job"),
  request_id: z.string().max(128).optional().describe("The request that made the job, for the logs"),
  blocks: z.array(blockSchema).min(1).optional().describe("Code to run, in order"),
  call: callSchema.optional().describe("A call of a typed tool, in place of `blocks`"),
  build: buildSchema.optional().describe("Installs a draft's packages and reads its schemas"),
  inspect: inspectSchema.optional().describe("Reads an upload's source"),
  trial: trialSchema.optional().describe("Every block that names a tool gets this upload instead, with no secrets"),
  label: z.string().max(200).optional().describe("For listing and cancelling jobs together"),
  limits: z
    .strictObject({
      memory_bytes: z
        .int()
        .min(32 * MiB)
        .optional(),
      output_bytes: z.int().min(KiB).optional(),
    })
    .optional()
    .describe("At most the pool's"),
  separate_streams: z.boolean().optional().describe("Also gives `stdout` and `stderr` exactly"),
  cases: z
    .array(z.strictObject({ stdin: z.string() }))
    .min(1)
    .max(1000)
    .optional()
    .describe("Runs the blocks once for each"),
  store: z.boolean().optional().describe("False keeps no code or output: only a caller who waits gets the output"),
  container: tokenSchema.optional().describe("A container's id: its files and Python variables carry over"),
  safe_to_repeat: z
    .boolean()
    .optional()
    .describe("It may run again after its executor died, even if it has used the network"),
  may_repeat: z.boolean().optional().describe("A service sets this if the id is not one that it has just made up"),
  files: z.array(z.string().max(128)).max(1000).default([]).describe("Ids of files to place in the working folder"),
  stdin: z.string().default("").describe("The standard input of each block that has none of its own"),
  timeout_seconds: timeoutSchema.default(DEFAULT_TIMEOUT_SECONDS).describe("For each block"),
  total_timeout_seconds: timeoutSchema.default(DEFAULT_TOTAL_TIMEOUT_SECONDS).describe("For all blocks"),
  stream_output: z.boolean().default(false).describe("Publish `output` events while the job runs"),
};

interface Combination {
  blocks?: unknown;
  cases?: unknown;
  container?: unknown;
  files: unknown[];
  stdin: string;
  limits?: { memory_bytes?: unknown } | undefined;
}

/** A field that this kind of job could only ignore is refused. */
export function checkCombination(
  { blocks, cases, container, files, stdin, limits }: Combination,
  context: z.RefinementCtx,
): void {
  const forBlocks = { cases, container, files: files.length > 0, stdin };
  for (const [name, isGiven] of Object.entries(forBlocks)) {
    if (isGiven && !blocks) context.addIssue({ code: "custom", path: [name], message: "goes only with `blocks`" });
  }
  if (cases && stdin) context.addIssue({ code: "custom", path: ["stdin"], message: "is given by each of the `cases`" });
  if (container && (cases || limits?.memory_bytes))
    context.addIssue("a job in a container can have no `cases` or memory limit of its own");
}

export const jobMessageSchema = z
  .strictObject(jobFields)
  .refine(({ blocks, call, build, inspect }) => [blocks, call, build, inspect].filter(Boolean).length === 1, {
    error: "must have either `blocks` or `call`",
  })
  .superRefine(checkCombination);
export type JobMessage = z.output<typeof jobMessageSchema>;
export type JobInput = z.input<typeof jobMessageSchema>;

/** Parses the JSON of a job, or of a request for one. Gives undefined if the text is not JSON. */
export function parseJob(text: string): unknown {
  try {
    const body = JSON.parse(text);
    // A tool's arguments must keep every digit; the job's other numbers are ordinary ones.
    if (body?.call?.arguments && mayBeInexact(text))
      body.call.arguments = (parseExact(text) as typeof body).call.arguments;
    return body;
  } catch {
    return undefined;
  }
}
