/** Containers as the registry, gateways and executors exchange them. */
import { ToolyardError } from "@toolyard/errors";
import { z } from "zod";
import { orderedHex } from "./ids.ts";

/** An executor that has not renewed its containers for this long loses them. */
export const CONTAINER_LEASE_MS = 10_000;
/** With these, a container's list of files fits one MongoDB document. */
export const MAX_CONTAINER_ENTRIES = 10_000;
export const MAX_CONTAINER_PATH_BYTES = 1024;

export const containerSettingsSchema = z.object({
  name: z.string(),
  pool: z.string(),
  idle_minutes: z.number(),
  memory_bytes: z.int().optional(),
  /** If these are given, only the pool's rules for these hosts hold. */
  allowed_domains: z.array(z.string()).optional(),
});
export type ContainerSettings = z.output<typeof containerSettingsSchema>;

export const containerRecordSchema = containerSettingsSchema.extend({
  id: z.string(),
  is_expired: z.boolean(),
  /** Both times are in milliseconds since 1970. */
  created_at: z.int(),
  last_active_at: z.int(),
});
export type ContainerRecord = z.output<typeof containerRecordSchema>;

/** A file, whose bytes are stored under its id; or a folder or a link. A new content gets a new id. */
export const containerEntrySchema = z.object({
  id: z.string(),
  path: z.string(),
  bytes: z.int(),
  kind: z.enum(["folder", "link"]).optional(),
  target: z.string().optional(),
  executable: z.boolean().optional(),
  source: z.enum(["user", "assistant"]),
  created_at: z.int(),
  /** The file's id among the produced files of the job that wrote it. */
  file_id: z.string().optional(),
  /** The revision that an upload made. */
  revision: z.int().optional(),
  /** The id, among the workspace's files, of what was at this path before. */
  replaced_file_id: z.string().optional(),
});
export type ContainerEntry = z.output<typeof containerEntrySchema>;

/** What keeps a job from changing a container twice. */
export const holderWorkSchema = z.object({
  /** The revision of the last change by a holder. A change that was made without knowing of it is refused. */
  revision: z.int(),
  /** Jobs whose changes are in the container, but whose results may not have been stored. */
  unreported_jobs: z.array(z.string()),
});
export type HolderWork = z.output<typeof holderWorkSchema>;

export const containerChangesSchema = z.object({
  put: z.array(containerEntrySchema),
  removed: z.array(z.string()),
  /** The job that made the changes. */
  job_id: z.string().optional(),
  work: holderWorkSchema.optional(),
  /** An upload after this revision beats the job's change, whose content is still among its produced files. */
  seen_revision: z.int().optional(),
});
export type ContainerChanges = z.output<typeof containerChangesSchema>;

export const heldStateSchema = z.object({
  container: containerRecordSchema,
  /** Counts the times that the container has gone to an executor. */
  epoch: z.int(),
  /** Counts the changes to its files. */
  revision: z.int(),
  entries: z.array(containerEntrySchema),
  work: holderWorkSchema.optional(),
});
export type HeldState = z.output<typeof heldStateSchema>;

export const claimSchema = z.union([heldStateSchema, z.object({ holder: z.string() })]);
export type Claim = z.output<typeof claimSchema>;

export function newContainerEntry(path: string, source: ContainerEntry["source"], bytes = 0): ContainerEntry {
  return { id: `cfile_${orderedHex()}`, path, bytes, source, created_at: Date.now() };
}

/** Also refuses it to another pool, if one is given. */
export function requireRunning({ id, is_expired, pool }: ContainerRecord, askedPool?: string | null): void {
  const details = { param: "container" };
  if (is_expired)
    throw new ToolyardError(
      "not_found",
      `The container ${id} has expired. Its files can still be downloaded.`,
      details,
    );
  if (askedPool && askedPool !== pool)
    throw new ToolyardError("invalid_request", `The container ${id} is in the pool "${pool}".`, details);
}
