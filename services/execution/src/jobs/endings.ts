import { constants } from "node:os";
import type { BlockResult, TerminalStatus } from "@toolyard/jobs";
import { formatBytes } from "@toolyard/settings";
import type { Ending } from "../sandbox/sandbox.ts";
import type { SandboxSettings } from "../settings.ts";
import type { Transcription } from "./transcription.ts";

const TIMEOUT_EXIT_CODE = 124;
const SIGNAL_EXIT_BASE = 128;

export interface TimeLimit {
  kind: "timeout" | "total_timeout";
  seconds: number;
}

export interface Verdict {
  exitCode: number;
  limit: BlockResult["limit_hit"];
  note?: string;
}

export function timeoutVerdict({ kind, seconds }: TimeLimit): Verdict {
  const what = kind === "timeout" ? "the code ran past its limit" : "the request ran past its total limit";
  return { exitCode: TIMEOUT_EXIT_CODE, limit: kind, note: `Timeout: ${what} of ${seconds} s.` };
}

export function unwritableVerdict({ path, reason }: { path: string; reason: string }): Verdict {
  return { exitCode: 1, limit: null, note: `Could not save ${path}: ${reason}.` };
}

/** Tells the program's own exit from a limit that it reached. */
export function judge(
  ending: Ending & { kind: "ended" },
  time: TimeLimit,
  settings: SandboxSettings,
  memoryBytes = settings.TOOLYARD_JOB_MEMORY_BYTES,
): Verdict {
  const { status, limit } = ending;
  const exitCode = status < 0 ? SIGNAL_EXIT_BASE - status : status;
  switch (limit) {
    case "timeout":
      return timeoutVerdict(time);
    case "memory":
      return {
        exitCode,
        limit,
        note: `Killed: past the memory limit of ${formatBytes(memoryBytes)}.`,
      };
    case "disk":
      return {
        exitCode,
        limit,
        note: `A folder is full: the limit is ${formatBytes(settings.TOOLYARD_JOB_FOLDER_BYTES)}.`,
      };
    case "processes":
      return {
        exitCode,
        limit,
        note: `The job is at its limit of ${settings.TOOLYARD_JOB_PROCESSES} processes and threads.`,
      };
    case null:
      return status < 0 ? { exitCode, limit, note: `Killed by ${signalName(-status)}.` } : { exitCode, limit };
  }
}

export function statusOf({ exitCode, limit }: Verdict): TerminalStatus {
  if (limit === "timeout" || limit === "total_timeout") return "timed_out";
  return exitCode === 0 ? "succeeded" : "failed";
}

export function blockResult(
  ending: Ending & { kind: "ended" },
  verdict: Verdict,
  startedAt: number,
  output: Transcription,
): BlockResult {
  return {
    exit_code: verdict.exitCode,
    wall_ms: Math.round((performance.now() - startedAt) * 10) / 10,
    cpu_ms: ending.cpuMs,
    peak_memory_bytes: ending.peakMemoryBytes,
    limit_hit: verdict.limit ?? (output.isPastLimit ? "output" : null),
  };
}

function signalName(number: number): string {
  return Object.entries(constants.signals).find(([, value]) => value === number)?.[0] ?? `signal ${number}`;
}
