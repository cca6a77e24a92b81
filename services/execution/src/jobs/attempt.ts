import type {
  BlockResult,
  CaseResult,
  Job,
  JobOrigin,
  ProducedFile,
  Returned,
  RichResult,
  TerminalStatus,
  ToolUse,
} from "@toolyard/jobs";
import type { RegistryClient } from "@toolyard/rpc";
import type { Sandboxes } from "@toolyard/sandbox";
import type { Store } from "@toolyard/store";
import type { Run } from "../commands/job-sandbox.ts";
import type { SandboxLimits } from "../commands/verdicts.ts";
import type { HeldContainer } from "../containers/held-container.ts";
import type { ProducedFiles } from "../files/produced-files.ts";
import type { Grant } from "../network/grants.ts";
import type { ExecutionSettings } from "../settings.ts";
import type { Bytecode } from "../tools/bytecode.ts";
import type { Tools } from "../tools/tools.ts";
import type { Budget } from "./budget.ts";

/** What all jobs of an executor share. Nothing below this folder sees it whole. */
export interface Dependencies {
  settings: ExecutionSettings;
  sandboxes: Sandboxes;
  tools: Tools;
  bytecode: Bytecode;
  registry: RegistryClient;
  store: Store;
  poolGrant: Grant;
}

/** Why an attempt's signal is aborted. A job that is `handed_back` will run again, on an executor that can wait for it. */
export type StopReason = "cancelled" | "handed_back" | "container_deleted";

export function stopReason({ aborted, reason }: AbortSignal): StopReason | undefined {
  if (!aborted) return undefined;
  return reason === "handed_back" || reason === "container_deleted" ? reason : "cancelled";
}

/** What one attempt at a job works with, whatever the job's kind. */
export interface Attempt extends Run {
  origin: JobOrigin;
  /** By `performance.now()`. */
  startedAt: number;
  produced: ProducedFiles;
  budget: Budget;
  /** The container whose turn this job has. */
  container: HeldContainer | undefined;
  /** Holds the sandbox until the result has been sent. */
  resources: DisposableStack;
}

export interface Outcome {
  status: TerminalStatus;
  exit_code: number | null;
  blocks: BlockResult[];
  files: ProducedFile[];
  tools?: ToolUse[];
  returned?: Returned;
  results?: RichResult[] | undefined;
  removed_files?: string[] | undefined;
  cases?: CaseResult[];
}

export const CANCELLED: Outcome = { status: "cancelled", exit_code: null, blocks: [], files: [] };

export function outputLimit(settings: ExecutionSettings, job: Job): number {
  return job.limits?.output_bytes ?? settings.TOOLYARD_MAX_OUTPUT_BYTES;
}

export function sandboxLimits(
  settings: ExecutionSettings,
  job: Job,
  container: HeldContainer | undefined,
): SandboxLimits {
  return {
    memoryBytes: container?.memoryBytes ?? job.limits?.memory_bytes ?? settings.TOOLYARD_JOB_MEMORY_BYTES,
    folderBytes: settings.TOOLYARD_JOB_FOLDER_BYTES,
    processes: settings.TOOLYARD_JOB_PROCESSES,
  };
}
