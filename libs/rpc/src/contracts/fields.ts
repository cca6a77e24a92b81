/** Fields that the requests of several services have. */
import { callerSchema } from "@toolyard/jobs/caller";
import { z } from "zod";
import { bytesSchema, named } from "../wire/from-schema.ts";

export const caller = named("Caller", callerSchema);

/** The key that asks, which may see only some of its workspace's files and containers. */
export const asker = { workspace: z.string(), key_id: z.string() };

export const page = { limit: z.int(), offset: z.int() };

export const uploadedFile = { filename: z.string(), content: bytesSchema };

/** If this is given, the request is refused when what it changes has another revision. */
export const expected_revision = z.int().optional();

/** A text that is empty if its sender leaves it out. */
export const emptyByDefault = z.string().default("");
