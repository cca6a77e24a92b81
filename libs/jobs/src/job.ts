import { z } from "zod";
import { tokenSchema } from "./ids.ts";

/** Jobs and events carry this, so that neighbouring releases can share a bus. */
export const SCHEMA_VERSION = 1;
export const versionSchema = z.literal(SCHEMA_VERSION).default(SCHEMA_VERSION);

export const DEFAULT_TIMEOUT_SECONDS = 120;
export const DEFAULT_TOTAL_TIMEOUT_SECONDS = 3000;
export const MAX_TIMEOUT_SECONDS = 86_400;
export const timeoutSchema = z.number().positive().max(MAX_TIMEOUT_SECONDS);

export const blockSchema = z.strictObject({
  language: z.string().describe("A fence's tag, such as `python` or `sh`; empty if there is none"),
  code: z.string(),
  filename: z.string().optional().describe("Saves the block under this path in the working folder"),
  execute: z.boolean().default(true).describe("False saves the block without running it"),
  stdin: z.string().optional(),
});
export type Block = z.output<typeof blockSchema>;

export const jobSchema = z.strictObject({
  v: versionSchema,
  id: tokenSchema,
  request_id: z.string().max(128).optional(),
  blocks: z.array(blockSchema).min(1),
  files: z.array(z.string().max(128)).default([]).describe("Ids of files to place in the working folder"),
  stdin: z.string().default("").describe("The standard input of each block that has none of its own"),
  timeout_seconds: timeoutSchema.default(DEFAULT_TIMEOUT_SECONDS).describe("For each block"),
  total_timeout_seconds: timeoutSchema.default(DEFAULT_TOTAL_TIMEOUT_SECONDS),
  stream_output: z.boolean().default(false).describe("Publish `output` events while the job runs"),
});
export type Job = z.output<typeof jobSchema>;
export type JobInput = z.input<typeof jobSchema>;

/** What the queue holds in place of a job that is too large for a NATS message. */
export const storedJobSchema = z.strictObject({ v: versionSchema, id: tokenSchema, stored: z.literal(true) });

/** Who sent a job and where. It is read from the subject, which NATS permissions guard, never from the body. */
export interface JobOrigin {
  pool: string;
  workspace: string;
  keyId: string;
}
