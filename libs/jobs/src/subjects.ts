import type { JobOrigin } from "./job.ts";
import { SCHEMA_VERSION } from "./versions.ts";

export type JobEventName = "started" | "output" | "transcript" | "completed";

const CHECKED = "~";

/** Names a pool's queue for one version of job. It takes the pool's place in a subject, and no pool's name has a `~`. */
export function queueName(pool: string, version: number): string {
  return version === SCHEMA_VERSION ? pool : `${pool}~${version}`;
}

/** Every subject on the bus. Pass `*` for a part to subscribe to all of its values. */
export const subjects = {
  job: ({ pool, workspace, keyId }: JobOrigin): string => `toolyard.jobs.${pool}.${workspace}.${keyId}`,
  /** The way into the queue, which stores the message under the job's subject. A publisher cannot reach this. */
  queuedJob: (jobSubject: string): string => jobSubject.replace("toolyard.jobs.", "toolyard.queue."),
  /** From a service, which has checked the key. Executors check the others. */
  checkedJob: ({ pool, workspace, keyId }: JobOrigin, version = SCHEMA_VERSION): string =>
    subjects.queuedJob(subjects.job({ pool: queueName(pool, version), workspace, keyId: CHECKED + keyId })),
  /** The queue repeats each job here as it accepts it, so that a container's holder knows the order of its jobs. */
  acceptedJob: (jobSubject: string): string => jobSubject.replace("toolyard.jobs.", "toolyard.accepted."),
  claim: (workspace: string, jobId: string): string => `toolyard.claims.${workspace}.${jobId}`,
  /** A job has run long enough for its status to be worth recording. */
  running: (workspace: string, jobId: string): string => `toolyard.running.${workspace}.${jobId}`,
  /** Asks a job's executor for the `output` events so far. */
  replay: (workspace: string, jobId: string): string => `toolyard.replay.${workspace}.${jobId}`,
  drain: (executorId: string): string => `toolyard.drain.${executorId}`,
  event: (workspace: string, jobId: string, name: JobEventName | "*"): string =>
    `toolyard.events.${workspace}.${jobId}.${name}`,
  /** Results are offered here. The server keeps the first and repeats only that one as the `completed` event. */
  result: (workspace: string, jobId: string): string => `toolyard.results.${workspace}.${jobId}`,
  cancel: (workspace: string, jobId: string): string => `toolyard.cancel.${workspace}.${jobId}`,
  promptDraft: (workspace: string): string => `toolyard.prompt-drafts.${workspace}`,
  conversationEvent: (workspace: string, conversationId: string, name: string): string =>
    `toolyard.calls.${workspace}.${conversationId}.${name}`,
  executor: (executorId: string): string => `toolyard.executors.${executorId}`,
  /** Asks every executor to announce itself now. */
  rollCall: "toolyard.roll-call",
  /** Gives a job to the executor that holds its container. */
  handover: (executorId: string): string => `toolyard.handover.${executorId}`,
  addresses: "toolyard.addresses",
  addressesWanted: "toolyard.addresses-wanted",
  /** Something that services cache has changed in the registry. */
  changed: (kind: "key" | "tool" | "container" | "*"): string => `toolyard.changed.${kind}`,
};

/** In place of a job's id, names the claim that an attempt makes before it first uses the network. */
export const networkClaimOf = (jobId: string): string => `${jobId}~network`;

export function originOfJobSubject(subject: string): JobOrigin & { isChecked: boolean } {
  const [, , queue = "", workspace = "", sender = ""] = subject.split(".");
  const [pool = ""] = queue.split("~");
  const isChecked = sender.startsWith(CHECKED);
  return { pool, workspace, keyId: isChecked ? sender.slice(CHECKED.length) : sender, isChecked };
}

/** The version of job that the subject's queue is for. */
export function versionOfJobSubject(subject: string): number {
  return Number(subject.split(".")[2]?.split("~")[1] ?? SCHEMA_VERSION);
}

/** Reads a result, cancel, event or call subject. */
export function jobOfSubject(subject: string): { workspace: string; jobId: string } {
  const [, , workspace = "", jobId = ""] = subject.split(".");
  return { workspace, jobId };
}
