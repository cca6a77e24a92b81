import { ToolyardError } from "@toolyard/errors";
import type { ContainerEntry, ContainerRecord, ContainerSettings, HolderWork } from "@toolyard/jobs";
import type { WithOutbox } from "../audit/outbox.ts";

export interface ContainerDocument extends ContainerSettings, WithOutbox {
  /** The key that made it. */
  key_id?: string;
  /** Times are in milliseconds since 1970. */
  created_at: number;
  last_active_at: number;
  expires_at: number;
  holder?: string;
  held_until?: number;
  epoch: number;
  revision: number;
  entries: ContainerEntry[];
  work?: HolderWork;
}

export const WITHOUT_ENTRIES = { projection: { entries: 0 } };

export function toRecord(container: ContainerDocument): ContainerRecord {
  const { _id: id, name, pool, idle_minutes, memory_bytes, allowed_domains, created_at, last_active_at } = container;
  const is_expired = container.expires_at <= Date.now();
  return { id, name, pool, idle_minutes, memory_bytes, allowed_domains, created_at, last_active_at, is_expired };
}

export function requireFound(container: ContainerDocument | null, id: string): ContainerDocument {
  if (!container) throw new ToolyardError("not_found", `No container has the id "${id}".`, { param: "container" });
  return container;
}

/** The fields of an update pipeline that marks a use. */
export function activeAt(time: number): object {
  const latest = { $max: ["$last_active_at", time] };
  return { last_active_at: latest, expires_at: { $add: [latest, { $multiply: ["$idle_minutes", 60_000] }] } };
}
