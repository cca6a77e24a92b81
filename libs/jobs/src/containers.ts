/** Containers as the registry, gateways and executors exchange them. */
import { ToolyardError } from "@toolyard/errors";
import { orderedHex } from "./ids.ts";

/** An executor that has not renewed its containers for this long loses them. */
export const CONTAINER_LEASE_MS = 10_000;
/** With these, a container's list of files fits one MongoDB document. */
export const MAX_CONTAINER_ENTRIES = 10_000;
export const MAX_CONTAINER_PATH_BYTES = 1024;

export interface ContainerSettings {
  name: string;
  pool: string;
  idle_minutes: number;
  memory_bytes?: number | undefined;
  /** If given, only the pool's rules for these hosts hold. */
  allowed_domains?: string[] | undefined;
}

export interface ContainerRecord extends ContainerSettings {
  id: string;
  is_expired: boolean;
  /** Milliseconds since 1970, as is the next. */
  created_at: number;
  last_active_at: number;
}

/** A file, whose bytes are stored under its id; or a folder or a link. A new content gets a new id. */
export interface ContainerEntry {
  id: string;
  path: string;
  bytes: number;
  kind?: "folder" | "link" | undefined;
  target?: string | undefined;
  executable?: boolean | undefined;
  source: "user" | "assistant";
  created_at: number;
  /** Its id among the produced files of the job that wrote it. */
  file_id?: string | undefined;
  /** For an upload: the revision that it made. */
  revision?: number;
  /** The id, among the workspace's files, of what was at this path before. */
  replaced_file_id?: string;
}

export interface ContainerChanges {
  put: ContainerEntry[];
  removed: string[];
  /** Only this entry may be removed, and not a newer one at its path. */
  only_id?: string;
  /** The job that made them. */
  job_id?: string | undefined;
  /** From the holder. */
  work?: HolderWork;
  /** A later upload beats the job's change, whose content is still among its produced files. */
  seen_revision?: number;
}

/** What keeps a job from changing a container twice. */
export interface HolderWork {
  /** Of the last change by a holder. A change that was made without knowing of it is refused. */
  revision: number;
  /** Jobs whose changes are in the container, but whose results may not have been stored. */
  unreported_jobs: string[];
}

export interface HeldState {
  container: ContainerRecord;
  /** Counts the times that it has gone to an executor. */
  epoch: number;
  /** Counts the changes to its files. */
  revision: number;
  entries: ContainerEntry[];
  work?: HolderWork | undefined;
}

export type Claim = HeldState | { holder: string };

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
