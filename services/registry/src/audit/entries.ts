import { randomHex } from "@toolyard/jobs";
import type { Caller } from "@toolyard/rpc";

export interface AuditEntry {
  /** Starts with the time, so that it orders the trail. */
  _id: string;
  workspace: string;
  at: Date;
  action: string;
  key_id: string;
  /** The ids and names of what the entry is about. */
  targets: string[];
  details: object;
}

/** Who did something, and in which workspace. */
export type Actor = Pick<Caller, "id" | "workspace">;

export const timePrefix = (milliseconds: number): string => String(Math.max(milliseconds, 0)).padStart(15, "0");

/** Orders the entries of one millisecond. */
let count = 0;

export function newEntry(
  { id, workspace }: Actor,
  action: string,
  targets: string[],
  details: object = {},
): AuditEntry {
  const at = new Date();
  const _id = `${timePrefix(at.getTime())}-${String(count++ % 1e6).padStart(6, "0")}${randomHex().slice(0, 8)}`;
  return { _id, workspace, at, action, key_id: id, targets, details };
}

/** What the operator does in another workspace belongs in its own trail too, with that workspace's name. */
export function inBothTrails(entry: AuditEntry, actorWorkspace: string): AuditEntry[] {
  const { _id, workspace, details } = entry;
  if (workspace === actorWorkspace) return [entry];
  return [entry, { ...entry, _id: `${_id}-operator`, workspace: actorWorkspace, details: { ...details, workspace } }];
}
