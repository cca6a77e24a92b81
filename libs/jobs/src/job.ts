/** A job as the services work with it. It takes this form when a request is read, and keeps it up to the sandbox. */
import { newJobId } from "./ids.ts";
import {
  type Block,
  type Build,
  type Call,
  DEFAULT_TIMEOUT_SECONDS,
  DEFAULT_TOTAL_TIMEOUT_SECONDS,
  type Inspect,
  type JobMessage,
} from "./job-message.ts";
import { SCHEMA_VERSION } from "./versions.ts";

/** The fields of a message that only some kinds of job have. */
type FieldOfKind = "blocks" | "cases" | "call" | "build" | "inspect" | "files" | "stdin" | "container" | "trial";
type Common = Omit<JobMessage, FieldOfKind>;

/** Runs blocks of code in order, in a fresh sandbox or in a container. */
export interface BlocksJob extends Common, Pick<JobMessage, "files" | "stdin" | "container" | "trial"> {
  kind: "blocks";
  blocks: Block[];
}

/** Runs the same blocks once for each case, each time in a fresh sandbox. */
export interface CasesJob extends Common, Pick<JobMessage, "files" | "trial"> {
  kind: "cases";
  blocks: Block[];
  cases: NonNullable<JobMessage["cases"]>;
}

/** Calls a typed tool. */
export interface CallJob extends Common {
  kind: "call";
  call: Call;
}

/** Installs the packages of a typed tool's draft, and reads its schemas. */
export interface BuildJob extends Common {
  kind: "build";
  build: Build;
}

/** Reads the source of an upload, to find the general tools in it. */
export interface InspectJob extends Common {
  kind: "inspect";
  inspect: Inspect;
}

export type Job = BlocksJob | CasesJob | CallJob | BuildJob | InspectJob;

/** Who sent a job and where. It is read from the subject, which NATS permissions guard, never from the body. */
export interface JobOrigin {
  pool: string;
  workspace: string;
  keyId: string;
}

type Optional<Fields> = { [Name in keyof Fields]?: Fields[Name] | undefined };
type Defaulted = "v" | "id" | "files" | "stdin" | "timeout_seconds" | "total_timeout_seconds" | "stream_output";

/** What a service must say to make a job. It may leave out the fields that have defaults. */
export type NewJob<Kind = Job> = Kind extends Job
  ? Omit<Kind, Defaulted> & Optional<Pick<Kind, Defaulted & keyof Kind>>
  : never;

/** Makes one of a service's own jobs, with a new id unless it is given one. */
export function newJob<Kind extends Job["kind"]>(fields: NewJob & { kind: Kind }): Job & { kind: Kind } {
  return toJob(fields) as Job & { kind: Kind };
}

/** Tells the kind of a message or a request that its schema has accepted, and fills in the defaults. */
export function toJob(message: Optional<JobMessage>): Job {
  const { blocks, cases, call, build, inspect, files = [], stdin = "", container, trial, ...given } = message;
  const common: Common = {
    ...given,
    v: given.v ?? SCHEMA_VERSION,
    id: given.id ?? newJobId(),
    timeout_seconds: given.timeout_seconds ?? DEFAULT_TIMEOUT_SECONDS,
    total_timeout_seconds: given.total_timeout_seconds ?? DEFAULT_TOTAL_TIMEOUT_SECONDS,
    stream_output: given.stream_output ?? false,
  };
  if (call) return { ...common, kind: "call", call };
  if (build) return { ...common, kind: "build", build };
  if (inspect) return { ...common, kind: "inspect", inspect };
  if (!blocks) throw new TypeError("a job has nothing to run");
  if (cases) return { ...common, kind: "cases", blocks, cases, files, trial };
  return { ...common, kind: "blocks", blocks, files, stdin, container, trial };
}

/** The job's message, for the queue and for `job_json`. It shows every default, whatever the kind. */
export function jobToJson({ kind: _, v, id, ...fields }: Job): string {
  return JSON.stringify({ v, id, files: [], stdin: "", ...fields });
}

export function hasBlocks(job: Job): job is BlocksJob | CasesJob {
  return job.kind === "blocks" || job.kind === "cases";
}

export function containerOf(job: Job): string | undefined {
  return job.kind === "blocks" ? job.container : undefined;
}
