/** What callers of HTTP and gRPC may ask about jobs that they have sent. */
import { executionStatusSchema } from "@toolyard/jobs";
import { z } from "zod";

export const MAX_PAGE = 1000;
export const MAX_WAIT_SECONDS = 3600;

const filter = z.string().max(200).optional();
export const pageQuery = z.strictObject({
  limit: z.coerce.number().int().min(1).max(MAX_PAGE).default(100),
  after: filter,
});
export const listQuery = pageQuery.extend({
  status: executionStatusSchema.optional(),
  label: filter,
  pool: filter,
  key_id: filter,
  tool: filter,
});
export type ListQuery = z.output<typeof listQuery>;

export const labelRequest = z.strictObject({ label: z.string().max(200) });
