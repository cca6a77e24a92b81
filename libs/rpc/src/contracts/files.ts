import { z } from "zod";
import { method } from "../contract.ts";
import { named } from "../wire/from-schema.ts";
import { asker } from "./fields.ts";

const file = named(
  "File",
  z.object({
    id: z.string(),
    filename: z.string(),
    bytes: z.int(),
    purpose: z.string(),
    /** Both times are in seconds since 1970. */
    created_at: z.int(),
    expires_at: z.int().optional(),
  }),
);
export type FileRecord = z.output<typeof file>;

/** The index of uploaded and produced files. Their bytes go to and from the object store directly. */
export const files = {
  name: "toolyard.registry.v1.FileService",
  methods: {
    /**
     * Gives the files in the order asked for. A file that is missing, or is not for the key to see, fails the request
     * with not_found, unless `skip_missing` is set.
     */
    GetFiles: method(
      { ...asker, ids: z.array(z.string()), skip_missing: z.boolean().default(false) },
      { files: z.array(file) },
    ),
    /** Indexes an upload whose bytes are already stored. */
    AddFile: method(
      {
        ...asker,
        ...file.omit({ created_at: true, expires_at: true }).shape,
        expires_after_seconds: z.int().optional(),
      },
      file,
    ),
    ListFiles: method(
      {
        ...asker,
        limit: z.int(),
        oldest_first: z.boolean().default(false),
        purpose: z.string().optional(),
        /** The id of the last file of the page before. That file may since have been deleted. */
        after: z.string().optional(),
      },
      { files: z.array(file), has_more: z.boolean() },
    ),
    /** Removes the bytes too. */
    DeleteFile: method({ ...asker, id: z.string() }, {}),
  },
};
