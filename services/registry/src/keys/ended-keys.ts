import { type Bus, JOBS_STREAM, type JobClient, originOfJobSubject, subjects } from "@toolyard/jobs";
import type { Logger } from "@toolyard/logging";
import { withoutPrompt } from "@toolyard/prompts";
import PQueue from "p-queue";
import type { Audit } from "../audit/audit.ts";
import { type AuditEntry, inBothTrails, timePrefix } from "../audit/entries.ts";
import type { JobRecord } from "../history/history.ts";
import { queuedJobs } from "../history/queue-feed.ts";
import type { PromptDrafts } from "../prompts/prompt-drafts.ts";
import type { EndedKey, KeyStore } from "./key-store.ts";

interface Dependencies {
  bus: Bus;
  keys: KeyStore;
  jobs: JobClient;
  prompts: PromptDrafts;
  audit: Audit;
  log: Logger;
}

/** The jobs on one subject of the queue that have been cancelled, and where to read on. */
interface Progress {
  workspace: string;
  ids: string[];
  nextSequence: number;
}

/** An executor refuses a job that a publisher sends with an ended key, and says why. It gets this long to do so. */
const REFUSAL_MS = 2000;

/**
 * Cancels the jobs and prompt drafts of keys that were revoked, have expired or have left the settings. Every job is in
 * the queue until it ends, under its key's subject. Comparing the queue with the keys therefore finds them all, however
 * they came in and whatever event was missed.
 */
export class EndedKeys {
  readonly #dependencies: Dependencies;
  #progress = new Map<string, Progress>();
  readonly #cancellations = new Set<Promise<unknown>>();
  readonly #passes = new PQueue({ concurrency: 1 });

  constructor(dependencies: Dependencies) {
    this.#dependencies = dependencies;
  }

  /** Resolves once the cancellations are sent. Passes run one after another. */
  cancelWork(): Promise<void> {
    return this.#passes.add(() => this.#pass());
  }

  /** Resolves once each job that was cancelled so far has a result, or an executor that is stopping it. */
  async settled(): Promise<void> {
    await Promise.all(this.#cancellations);
  }

  async #pass(): Promise<void> {
    const { bus, keys, prompts } = this.#dependencies;
    if (!bus.connected) return;
    const anyJob = subjects.job({ pool: "*", workspace: "*", keyId: "*" });
    const [{ state }, drafts] = await Promise.all([
      bus.manager.streams.info(JOBS_STREAM, { subjects_filter: anyJob }),
      prompts.listOpen(),
    ]);
    const queues = Object.keys(state.subjects ?? {}).map((subject) => ({ subject, ...originOfJobSubject(subject) }));
    const ended = await keys.findEnded([...queues, ...drafts].map(({ keyId }) => keyId));
    const withEndedKey = <Work extends { workspace: string; keyId: string }>(
      all: Work[],
    ): (Work & { key: EndedKey })[] =>
      all.flatMap((work) => {
        const key = ended.find(({ id, workspace }) => id === work.keyId && workspace === work.workspace);
        return key ? { ...work, key } : [];
      });
    const endedDrafts = withEndedKey(drafts);
    // A draft that lost its job first would end as failed.
    await Promise.all(
      endedDrafts.map(({ workspace, id }) => prompts.finish(workspace, id, withoutPrompt("cancelled"))),
    );
    await this.#cancelJobs(withEndedKey(queues));
    for (const { workspace, id } of endedDrafts) bus.publish(subjects.cancel(workspace, id));
  }

  async #cancelJobs(queues: { subject: string; isChecked: boolean; key: EndedKey }[]): Promise<void> {
    const { bus, jobs, audit, log } = this.#dependencies;
    const progress = new Map<string, Progress>();
    const found: { job: JobRecord; key: EndedKey }[] = [];
    for (const { subject, isChecked, key } of queues) {
      const before = this.#progress.get(subject);
      const next = { workspace: key.workspace, ids: [...(before?.ids ?? [])], nextSequence: before?.nextSequence ?? 1 };
      progress.set(subject, next);
      for await (const { job, sequence } of queuedJobs(bus, subject, next.nextSequence)) {
        if (!isChecked && job.queued_at > Math.max(key.at.getTime(), Date.now() - REFUSAL_MS)) break;
        next.ids.push(job.id);
        next.nextSequence = sequence + 1;
        if (!(await jobs.results.find(key.workspace, job.id))) found.push({ job, key });
      }
    }
    await audit.record(found.flatMap(({ job, key }) => entriesFor(job, key)));

    // Executors hear of the queued jobs before the running ones have made room for them. They hear again on each pass,
    // until the jobs have left the queue, since an executor that was cut off may still be running one.
    for (const { workspace, ids } of progress.values())
      for (const id of ids.toReversed()) bus.publish(subjects.cancel(workspace, id));
    this.#progress = progress;
    // Gateways hear before any job's result, so that the key's waiting requests are told the cause. One that has missed
    // the revocation, and still sends the key's jobs, learns of it here.
    for (const { id, workspace } of new Set(found.map(({ key }) => key)))
      bus.publish(subjects.changed("key"), { workspace, ended_key_id: id });
    for (const { workspace, ...job } of found.map((it) => it.job)) {
      const cancellation: Promise<unknown> = jobs
        .cancel(workspace, job)
        .catch((err: unknown) => log.warn({ err, job_id: job.id }, "could not cancel a job"))
        .finally(() => this.#cancellations.delete(cancellation));
      this.#cancellations.add(cancellation);
    }
  }
}

/** Their ids are the same on every replica, so a job is recorded once. */
function entriesFor({ id, workspace, queued_at }: JobRecord, { at: endedAt, by, reason }: EndedKey): AuditEntry[] {
  const time = Math.max(endedAt.getTime(), queued_at);
  const entry = {
    _id: `${timePrefix(time)}-${workspace}-${id}~cancelled`,
    workspace,
    at: new Date(time),
    action: "execution.cancelled",
    key_id: by.id,
    targets: [id],
    details: { reason },
  };
  return inBothTrails(entry, by.workspace);
}
