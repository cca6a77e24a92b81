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
import type { Store } from "@toolyard/store";
import type { HeldContainer } from "../containers/held-container.ts";
import type { JobNetwork } from "../network/access.ts";
import type { Grant } from "../network/grants.ts";
import type { ExecutionSettings } from "../settings.ts";
import type { Templates } from "../templates/templates.ts";
import type { Bytecode } from "../tools/bytecode.ts";
import type { Tools } from "../tools/tools.ts";
import type { Budget } from "./budget.ts";
import type { ProducedFiles } from "./produced-files.ts";
import type { Transcription } from "./transcription.ts";

/** What all jobs of an executor share. */
export interface RunContext {
  settings: ExecutionSettings;
  templates: Templates;
  tools: Tools;
  bytecode: Bytecode;
  registry: RegistryClient;
  store: Store;
  poolGrant: Grant;
}

/** Why a job is aborted that its executor cannot wait for, and that will run again. */
export const HANDED_BACK = Symbol("handed back");
/** Why a job is aborted whose files have nowhere to go. */
export const CONTAINER_DELETED = Symbol("container deleted");

/** One attempt at one job. */
export interface Attempt {
  job: Job;
  origin: JobOrigin;
  output: Transcription;
  produced: ProducedFiles;
  budget: Budget;
  network: JobNetwork;
  /** The container whose turn this job has. */
  container: HeldContainer | undefined;
  /** Aborted when the job is cancelled. */
  signal: AbortSignal;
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

export function outputLimit({ settings }: RunContext, job: Job): number {
  return job.limits?.output_bytes ?? settings.TOOLYARD_MAX_OUTPUT_BYTES;
}
