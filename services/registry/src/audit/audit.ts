import { randomHex } from "@toolyard/jobs";
import type { Caller, RegistryHandlers } from "@toolyard/rpc";
import type { Collection, Db, Filter } from "mongodb";
import { insertMissing } from "../database/documents.ts";
import type { FinishedJob } from "../history/result-feed.ts";

interface AuditDocument {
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

const timePrefix = (milliseconds: number): string => String(Math.max(milliseconds, 0)).padStart(15, "0");

/** Every change and every run. It holds ids, names, revisions and deleted agents; never code or what a run was given. */
export class Audit {
  readonly #entries: Collection<AuditDocument>;
  #count = 0;

  constructor(database: Db) {
    this.#entries = database.collection("audit");
  }

  async record({ id, workspace }: Actor, action: string, targets: string[], details: object = {}): Promise<void> {
    const at = new Date();
    // The count orders the entries of one millisecond.
    const _id = `${timePrefix(at.getTime())}-${String(this.#count++ % 1e6).padStart(6, "0")}${randomHex().slice(0, 8)}`;
    await this.#entries.insertOne({ _id, workspace, at, action, key_id: id, targets, details });
  }

  /** Recording a job again changes nothing. */
  recordRuns(jobs: FinishedJob[]): Promise<void> {
    const entries = jobs.map(({ workspace, result: { id, key_id, finished_at, status, exit_code, tools } }) => ({
      _id: `${timePrefix(finished_at)}-${workspace}-${id}`,
      workspace,
      at: new Date(finished_at),
      action: "execution.finished",
      key_id,
      targets: [id, ...tools.flatMap((tool) => [tool.id, tool.name, ...Object.keys(tool.secret_revisions)])],
      details: { status, exit_code, tools },
    }));
    const refusals = jobs.flatMap(({ workspace, result: { id, key_id, finished_at, refusals = [] } }) =>
      refusals.map((refusal, index) => ({
        _id: `${timePrefix(finished_at)}-${workspace}-${id}-${index}`,
        workspace,
        at: new Date(finished_at),
        action: "network.refused",
        key_id,
        targets: [id, refusal.destination, ...(refusal.tool ? [refusal.tool] : [])],
        details: refusal,
      })),
    );
    return insertMissing<AuditDocument>(this.#entries, [...entries, ...refusals]);
  }

  service(): RegistryHandlers["audit"] {
    return {
      ListAudit: async ({ caller, limit, after, action, key_id, target, since, until }) => {
        const before = [after, until === undefined ? "" : timePrefix(until)].filter(Boolean).sort()[0];
        const filter: Filter<AuditDocument> = {
          workspace: caller?.workspace ?? "",
          _id: { $gte: timePrefix(since ?? 0), ...(before && { $lt: before }) },
          ...(action && { action }),
          ...(key_id && { key_id }),
          ...(target && { targets: target }),
        };
        const found = await this.#entries.find(filter, { sort: { _id: -1 }, limit: limit + 1 }).toArray();
        const entries = found.slice(0, limit).map(({ _id, at, details, ...entry }) => ({
          ...entry,
          id: _id,
          at: at.toISOString(),
          details_json: JSON.stringify(details),
        }));
        return { entries, has_more: found.length > limit };
      },
    };
  }
}
