import { constants } from "node:os";
import type { BlockResult, Job, TerminalStatus } from "@toolyard/jobs";
import type { Ending, UploadFailure } from "@toolyard/sandbox";
import { formatBytes } from "@toolyard/settings";

const TIMEOUT_EXIT_CODE = 124;
const SIGNAL_EXIT_BASE = 128;

export interface TimeLimit {
  kind: "timeout" | "total_timeout";
  seconds: number;
  /** How long the next command may take. */
  leftMs: number;
}

export interface SandboxLimits {
  memoryBytes: number;
  folderBytes: number;
  processes: number;
}

export interface Verdict {
  exitCode: number;
  limit: BlockResult["limit_hit"];
  note?: string;
}

/** Whichever of a job's two limits the next command would reach first. */
export function timeLimit(
  job: Pick<Job, "timeout_seconds" | "total_timeout_seconds">,
  jobStartedAt: number,
): TimeLimit {
  const leftMs = job.total_timeout_seconds * 1000 - (performance.now() - jobStartedAt);
  return leftMs < job.timeout_seconds * 1000
    ? { kind: "total_timeout", seconds: job.total_timeout_seconds, leftMs }
    : ownTimeLimit(job.timeout_seconds);
}

export function ownTimeLimit(seconds: number): TimeLimit {
  return { kind: "timeout", seconds, leftMs: seconds * 1000 };
}

export function timeoutVerdict({ kind, seconds }: TimeLimit): Verdict {
  const what = kind === "timeout" ? "the code ran past its limit" : "the request ran past its total limit";
  return { exitCode: TIMEOUT_EXIT_CODE, limit: kind, note: `Timeout: ${what} of ${seconds} s.` };
}

export function unwritableVerdict({ path, reason }: UploadFailure): Verdict {
  return { exitCode: 1, limit: null, note: `Could not save ${path}: ${reason}.` };
}

/** Tells the program's own exit from a limit that it reached. */
export function judge(ending: Ending & { kind: "ended" }, time: TimeLimit, limits: SandboxLimits): Verdict {
  const { status, limit } = ending;
  const exitCode = status < 0 ? SIGNAL_EXIT_BASE - status : status;
  switch (limit) {
    case "timeout":
      return timeoutVerdict(time);
    case "memory":
      return {
        exitCode,
        limit,
        note: `Killed: past the memory limit of ${formatBytes(limits.memoryBytes)}.`,
      };
    case "disk":
      return {
        exitCode,
        limit,
        note: `A folder is full: the limit is ${formatBytes(limits.folderBytes)}.`,
      };
    case "processes":
      return {
        exitCode,
        limit,
        note: `The job is at its limit of ${limits.processes} processes and threads.`,
      };
    case null:
      return status < 0 ? { exitCode, limit, note: `Killed by ${signalName(-status)}.` } : { exitCode, limit };
  }
}

export function statusOf({ exitCode, limit }: Verdict): TerminalStatus {
  if (limit === "timeout" || limit === "total_timeout") return "timed_out";
  return exitCode === 0 ? "succeeded" : "failed";
}

function signalName(number: number): string {
  return Object.entries(constants.signals).find(([, value]) => value === number)?.[0] ?? `signal ${number}`;
}
