import { targetSchema, uploadSchema } from "@toolyard/jobs";
import { z } from "zod";

export const promptOutcomeSchema = z.object({
  status: z.enum(["queued", "running", "succeeded", "failed", "cancelled"]),
  system_prompt: z.string().nullable(),
  example_status: z.enum(["ran", "flagged"]).nullable().describe("A flagged example is marked so in the prompt too"),
  warnings: z.array(z.string()),
  error: z.string().nullable(),
});
export type PromptOutcome = z.output<typeof promptOutcomeSchema>;

export const promptDraftSchema = z.object({
  id: z.string(),
  name: z.string(),
  created_at: z.string(),
  ...promptOutcomeSchema.shape,
});
export type PromptDraft = z.output<typeof promptDraftSchema>;

/** What the prompt-generation service is to do. */
export const promptOrderSchema = z.object({
  key_id: z.string(),
  upload: uploadSchema,
  target: targetSchema,
  description: z.string(),
  /** By default, any that the workspace may use. */
  pool: z.string().optional(),
  /** Milliseconds since 1970. */
  deadline: z.number(),
});
export type PromptOrder = z.output<typeof promptOrderSchema>;

export function withoutPrompt(status: PromptOutcome["status"], error: string | null = null): PromptOutcome {
  return { status, system_prompt: null, example_status: null, warnings: [], error };
}

export const TIMED_OUT = "The draft ran past its time limit.";
