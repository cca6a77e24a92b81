import { z } from "zod";
import { withFallback } from "./tolerant.ts";
import { versionSchema } from "./versions.ts";

const jobId = z.string().describe("The job's id");
const attempt = z.int().describe("Which start of the job this is, from 1");

export const startedEventSchema = z.object({ v: versionSchema, id: jobId, attempt });
export type StartedEvent = z.output<typeof startedEventSchema>;

export const outputEventSchema = z.object({
  v: versionSchema,
  id: jobId,
  attempt,
  sequence: z.int().describe("Counts from 0 in each attempt. These events are not stored, so one can be missed"),
  text: z.string().describe("The next piece"),
});
export type OutputEvent = z.output<typeof outputEventSchema>;

export const blockResultSchema = z.object({
  exit_code: z.int(),
  wall_ms: z.number(),
  cpu_ms: z.number(),
  peak_memory_bytes: z.number(),
  limit_hit: withFallback(
    z.enum(["timeout", "total_timeout", "memory", "processes", "disk", "output"]).nullable(),
    null,
  ),
});
export type BlockResult = z.output<typeof blockResultSchema>;

export const producedFileSchema = z.object({ id: z.string(), name: z.string(), bytes: z.int() });
export type ProducedFile = z.output<typeof producedFileSchema>;

export const problemSchema = z.object({
  kind: withFallback(
    z.enum(["input", "output", "raised", "exited", "limit", "environment", "parse", "models", "schema"]),
    "raised",
  ).describe("The last four are the stages of a build"),
  message: z.string(),
});
export type Problem = z.output<typeof problemSchema>;

const returnedSchema = z.object({
  value_json: z.string().nullable().describe("JSON text, so that every number arrives exactly"),
  problem: problemSchema.nullable(),
});
export type Returned = z.output<typeof returnedSchema>;

export const toolUseSchema = z.object({
  id: z.string(),
  name: z.string(),
  version: z.int().nullable().describe("Null for a draft"),
  secret_revisions: z.record(z.string(), z.int()),
});
export type ToolUse = z.output<typeof toolUseSchema>;

export const terminalStatusSchema = withFallback(
  z.enum(["succeeded", "failed", "timed_out", "cancelled", "lost"]),
  "failed",
);
export type TerminalStatus = z.output<typeof terminalStatusSchema>;

/** Something that code has shown, with `display()` or `plt.show()`. */
export const richResultSchema = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("image"),
    mime_type: z.enum(["image/png", "image/jpeg", "image/svg+xml"]),
    filename: z.string(),
    file_id: z.string().nullish().describe("Null if the file was removed or withheld"),
  }),
  z.object({
    type: z.literal("table"),
    columns: z.array(z.string()),
    index: z.array(z.string()),
    rows: z.array(z.array(z.union([z.string(), z.number(), z.boolean(), z.null()]))),
    total_rows: z.int(),
    total_columns: z.int(),
  }),
  z.object({ type: z.enum(["html", "markdown", "latex"]), text: z.string() }),
]);
export type RichResult = z.output<typeof richResultSchema>;

const refusalSchema = z.object({
  destination: z.string(),
  missing_rule: z.string().nullable().describe("Null for one of the platform's own servers"),
  tool: z.string().optional(),
});
export type Refusal = z.output<typeof refusalSchema>;

const stream = z.string().optional().describe("With `separate_streams`");
const streams = { stdout: stream, stderr: stream };

export const caseResultSchema = z.object({
  status: terminalStatusSchema,
  exit_code: z.int().nullable(),
  output: z.string(),
  ...streams,
  results: z.array(richResultSchema).optional(),
  blocks: z.array(blockResultSchema),
  files: z.array(producedFileSchema),
});
export type CaseResult = z.output<typeof caseResultSchema>;

/** The bulky part of a result. */
export const transcriptSchema = z.object({
  output: z.string().describe("Standard output and error in the order written, with Toolyard's notes"),
  ...streams,
  results: z.array(richResultSchema).optional().describe("What the code has shown"),
  cases: z.array(caseResultSchema).optional().describe("One entry for each of the job's cases"),
  job_json: z.string().nullable().describe("The job as it was sent"),
  returned: returnedSchema.optional().describe("What a call of a tool gave, apart from what it printed"),
});
export type Transcript = z.output<typeof transcriptSchema>;

export const completedEventSchema = z.object({
  v: versionSchema,
  id: jobId,
  request_id: z.string().optional().describe("As in the job"),
  label: z.string().optional().describe("As in the job"),
  pool: z.string().describe("The pool that it was sent to"),
  key_id: z.string().describe("The key that sent it"),
  attempt: z.int().describe("The attempt that this result is from; 0 if it was cancelled in the queue"),
  status: terminalStatusSchema.describe("How the job ended"),
  exit_code: z.int().nullable().describe("Null when the job was cancelled, lost or refused"),
  error: z
    .object({ code: z.string(), message: z.string() })
    .nullable()
    .describe("Why Toolyard refused or lost the job. Code that fails is not an error"),
  blocks: z.array(blockResultSchema).describe("One entry for each block that ran"),
  files: z.array(producedFileSchema).describe("What it produced; download each from `/v1/files/{id}/content`"),
  removed_files: z.array(z.string()).optional().describe("Those of its input files or its container's that are gone"),
  tools: z.array(toolUseSchema).default([]).describe("The tools that it used"),
  refusals: z.array(refusalSchema).optional().describe("Connections that no rule allowed"),
  container: z
    .object({ id: z.string(), variables_lost: z.boolean() })
    .optional()
    .describe("The container that it ran in"),
  queued_at: z.number().describe("Milliseconds since 1970, as are the next two"),
  started_at: z.number().nullable().describe("Null if it never started"),
  finished_at: z.number().describe("When it ended"),
  is_dead_letter: z.boolean().optional().describe("It was malformed or lost, and is listed in `/v1/dead-letters`"),
  is_private: z.boolean().optional().describe("The job had `store: false`; its transcript came in `transcript` events"),
  transcript: transcriptSchema.nullable().describe("Null when it is too large for a message and is in the store"),
});
export type CompletedEvent = z.output<typeof completedEventSchema>;

/** A `completed` event with its transcript at hand. */
export type JobResult = CompletedEvent & { transcript: Transcript };

export const executorEventSchema = z.object({
  v: versionSchema,
  id: z.string().describe("The executor's id"),
  pool: z.string().describe("The pool whose jobs it takes"),
  host: z.string().describe("Its machine's name"),
  workspaces: z.array(z.string()).nullable().describe("Those that may use the pool; null for all"),
  limits: z
    .object({
      memory_bytes: z.int(),
      output_bytes: z.int(),
      folder_bytes: z.int(),
      processes: z.int(),
      seconds: z.number(),
    })
    .describe("The most that a job gets"),
  environment: z
    .object({
      python: z.string(),
      packages: z.array(z.string()),
      languages: z.array(z.string()),
      network: z.array(z.string()),
      can_install: z.boolean(),
    })
    .describe("What a job finds in its sandbox"),
  accepting: z.boolean().describe("False while the executor drains or stops"),
  has_left: z.boolean().describe("True in its last announcement"),
  running_jobs: z.int().describe("Jobs that it holds"),
  max_jobs: z.int().describe("The most that it takes at once"),
});
export type ExecutorEvent = z.output<typeof executorEventSchema>;
