/** A job as callers of HTTP and gRPC send it and see it. */
import { z } from "zod";
import {
  blockResultSchema,
  type CompletedEvent,
  caseResultSchema,
  completedEventSchema,
  problemSchema,
  producedFileSchema,
  richResultSchema,
  terminalStatusSchema,
  toolUseSchema,
} from "./events.ts";
import { tokenSchema } from "./ids.ts";
import { callSchema, checkCombination, jobFields } from "./job-message.ts";

export const executionRequestSchema = z
  .strictObject({
    id: tokenSchema.optional().describe("The same id never makes a second job within 24 hours"),
    pool: tokenSchema.optional(),
    call: callSchema.omit({ draft: true }).optional(),
    ...z.object(jobFields).pick({
      blocks: true,
      files: true,
      stdin: true,
      timeout_seconds: true,
      total_timeout_seconds: true,
      limits: true,
      label: true,
      separate_streams: true,
      cases: true,
      store: true,
      container: true,
      safe_to_repeat: true,
    }).shape,
  })
  .refine((job) => !job.blocks !== !job.call, "must have either `blocks` or `call`")
  .superRefine(checkCombination);
export type ExecutionRequest = z.output<typeof executionRequestSchema>;

export const executionStatusSchema = z.enum(["queued", "running", ...terminalStatusSchema.options]);

/** A job that has not ended. */
export const pendingJobSchema = completedEventSchema
  .pick({ id: true, pool: true, key_id: true, label: true, queued_at: true, started_at: true })
  .extend({ status: z.enum(["queued", "running"]) });
export type PendingJob = z.output<typeof pendingJobSchema>;

export function isPending(record: PendingJob | CompletedEvent): record is PendingJob {
  return record.status === "queued" || record.status === "running";
}

const time = z.iso.datetime();

export const executionSchema = z.object({
  id: z.string(),
  status: executionStatusSchema,
  pool: z.string(),
  key_id: z.string(),
  label: z.string().nullable(),
  exit_code: z.int().nullable(),
  error: completedEventSchema.shape.error,
  output: z.string().nullable().describe("Null until the job ends, in lists, and after the fact with `store: false`"),
  stdout: z.string().optional(),
  stderr: z.string().optional(),
  cases: z.array(caseResultSchema).optional(),
  results: z.array(richResultSchema).optional(),
  container: completedEventSchema.shape.container,
  result_json: z.string().optional().describe("What a typed tool returned, as JSON text"),
  problem: problemSchema.optional().describe("Why a typed tool's call failed"),
  job_json: z.string().optional().describe("The job as it was sent"),
  blocks: z.array(blockResultSchema),
  files: z.array(producedFileSchema),
  tools: z.array(toolUseSchema),
  queued_at: time,
  started_at: time.nullable(),
  finished_at: time.nullable(),
});
export type Execution = z.output<typeof executionSchema>;

export function toExecution(record: PendingJob | CompletedEvent): Execution {
  const ended = isPending(record) ? undefined : record;
  const { output = null, job_json, returned, ...transcript } = ended?.transcript ?? {};
  const at = (milliseconds: number | null | undefined): string | null =>
    milliseconds ? new Date(milliseconds).toISOString() : null;
  return {
    id: record.id,
    status: record.status,
    pool: record.pool,
    key_id: record.key_id,
    label: record.label ?? null,
    exit_code: ended?.exit_code ?? null,
    error: ended?.error ?? null,
    output,
    ...transcript,
    result_json: returned?.value_json ?? undefined,
    problem: returned?.problem ?? undefined,
    job_json: job_json ?? undefined,
    container: ended?.container,
    blocks: ended?.blocks ?? [],
    files: ended?.files ?? [],
    tools: ended?.tools ?? [],
    queued_at: new Date(record.queued_at).toISOString(),
    started_at: at(record.started_at),
    finished_at: at(ended?.finished_at),
  };
}
