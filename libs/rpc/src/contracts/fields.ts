import { z } from "zod";
import { named } from "../wire/from-schema.ts";

/** The key on whose behalf a request is made. The gateway has checked it and its scopes. */
export const caller = named(
  "Caller",
  z.object({ id: z.string(), workspace: z.string(), owner: z.string(), scopes: z.array(z.string()) }),
);
export type Caller = z.output<typeof caller>;

/** The key that asks, which may see only some of its workspace's files and containers. */
export const asker = { workspace: z.string(), key_id: z.string() };

/** A text that is empty if its sender leaves it out. */
export const emptyByDefault = z.string().default("");
