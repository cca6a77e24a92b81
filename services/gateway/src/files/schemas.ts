import type { FileRecord } from "@toolyard/rpc";
import { z } from "zod";

const UPLOAD_PURPOSES = ["assistants", "batch", "fine-tune", "vision", "user_data", "evals"] as const;
const MAX_PAGE = 10_000;

export const fileIdSchema = z.string().min(1).max(128);

/** An upload's text fields, as OpenAI's clients name them. */
export const uploadFieldsSchema = z.object({
  purpose: z.enum(UPLOAD_PURPOSES).default("user_data"),
  "expires_after[anchor]": z.literal("created_at").optional(),
  "expires_after[seconds]": z.coerce.number().int().min(3600).max(2_592_000).optional(),
});

export const uploadFormSchema = uploadFieldsSchema.extend({ file: z.file() });

export const fileQuerySchema = z.object({
  purpose: z.string().optional(),
  limit: z.coerce.number().int().min(1).max(MAX_PAGE).default(MAX_PAGE),
  order: z.enum(["asc", "desc"]).default("desc"),
  after: fileIdSchema.optional(),
});

export const fileSchema = z.object({
  id: z.string(),
  object: z.literal("file"),
  bytes: z.int(),
  created_at: z.int(),
  expires_at: z.int().nullable(),
  filename: z.string(),
  purpose: z.string().describe("`assistants_output` for a file that code produced"),
  status: z.literal("processed"),
});

export const deletedFileSchema = z.object({ id: z.string(), object: z.literal("file"), deleted: z.boolean() });

export function toFileObject(file: FileRecord): z.input<typeof fileSchema> {
  const { id, bytes, created_at, expires_at = null, filename, purpose } = file;
  return { id, object: "file", bytes, created_at, expires_at, filename, purpose, status: "processed" };
}
