import type { RegistryHandlers } from "@toolyard/rpc";
import type { Collection, Db, Filter } from "mongodb";
import { insertMissing } from "../database/documents.ts";
import type { FinishedJob } from "../history/result-feed.ts";
import { type AuditEntry, newEntry, timePrefix } from "./entries.ts";
import type { Outbox } from "./outbox.ts";

/** Every change and every run. It holds ids, names, revisions and deleted agents; never code or what a run was given. */
export class Audit {
  readonly #entries: Collection<AuditEntry>;
  readonly #outbox: Outbox;

  constructor(database: Db, outbox: Outbox) {
    this.#entries = database.collection("audit");
    this.#outbox = outbox;
  }

  /** For an order that is given on the bus, before it is given. A change of a document goes through its outbox. */
  record(entries: AuditEntry[]): Promise<void> {
    return insertMissing(this.#entries, entries);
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
    return this.record([...entries, ...refusals]);
  }

  service(): RegistryHandlers["audit"] {
    return {
      RecordOrder: async ({ action, targets, details, caller }) => {
        await this.record(targets.map((target) => newEntry(caller, action, [target], details)));
        return {};
      },

      ListAudit: async ({ caller, limit, after, action, key_id, target, since, until }) => {
        await this.#outbox.flushAll();
        const before = [after, until === undefined ? "" : timePrefix(until)].filter(Boolean).sort()[0];
        const filter: Filter<AuditEntry> = {
          workspace: caller.workspace,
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
          details: { ...details },
        }));
        return { entries, has_more: found.length > limit };
      },
    };
  }
}
