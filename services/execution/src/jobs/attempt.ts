import type {
  BlockResult,
  CaseResult,
  Job,
  JobOrigin,
  ProducedFile,
  Returned,
  TerminalStatus,
  ToolUse,
} from "@toolyard/jobs";
import type { RegistryClient } from "@toolyard/rpc";
import type { Store } from "@toolyard/store";
import type { ExecutionSettings } from "../settings.ts";
import type { Templates } from "../templates/templates.ts";
import type { Bytecode } from "../tools/bytecode.ts";
import type { Tools } from "../tools/tools.ts";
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
}

/** One attempt at one job. */
export interface Attempt {
  job: Job;
  origin: JobOrigin;
  output: Transcription;
  produced: ProducedFiles;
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
  cases?: CaseResult[];
}

export function outputLimit({ settings }: RunContext, job: Job): number {
  return job.limits?.output_bytes ?? settings.TOOLYARD_MAX_OUTPUT_BYTES;
}
