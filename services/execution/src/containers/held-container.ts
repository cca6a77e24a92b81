import type { HeldState } from "@toolyard/jobs";
import type { Kernel, Sandbox, Upload } from "@toolyard/sandbox";
import { JobSandbox, type Run } from "../commands/job-sandbox.ts";
import type { InputFile } from "../files/input-files.ts";
import { type Grant, poolGrant } from "../network/grants.ts";
import type { Transcription } from "../output/transcription.ts";
import { type ContainerContext, ContainerFiles } from "./container-files.ts";

/** Tracebacks quote the scripts of earlier blocks, but they are kept in memory. */
const KEPT_SCRIPTS = 200;
const VARIABLES_LOST = "The container's Python variables were lost. Its files are kept.";

interface JobContent {
  inputs: InputFile[];
  /** The paths of its blocks that have no name. */
  scripts: string[];
  blocks: number;
}

/** A container on this executor: its sandbox, if it has run here, and what the registry last said of it. */
export class HeldContainer implements Disposable {
  readonly id: string;
  readonly epoch: number;
  readonly files: ContainerFiles;
  readonly grant: Grant;
  readonly memoryBytes: number | undefined;
  /** Until then, by this process's clock, no other executor can have it. */
  validUntil = 0;
  activeAt = Date.now();
  blocksRun = 0;
  /** Before or during the present job. */
  variablesLost = false;
  kernel: Kernel | undefined;
  readonly #idleMs: number;
  readonly #scripts: string[] = [];
  #sandbox: Sandbox | undefined;
  #hadVariables: boolean;

  constructor(context: ContainerContext, workspace: string, executor: string, { container, epoch }: HeldState) {
    this.id = container.id;
    this.epoch = epoch;
    this.files = new ContainerFiles(context, { workspace, id: container.id, executor, epoch });
    this.grant = poolGrant(context.settings, container.allowed_domains);
    this.memoryBytes =
      container.memory_bytes && Math.min(container.memory_bytes, context.settings.TOOLYARD_JOB_MEMORY_BYTES);
    this.#hadVariables = epoch > 1;
    this.#idleMs = container.idle_minutes * 60_000;
  }

  /** Whether the registry must be asked before a job may have it. */
  get isInDoubt(): boolean {
    return this.files.revision < 0 || performance.now() > this.validUntil || Date.now() - this.activeAt > this.#idleMs;
  }

  /** Gives the sandbox, with the container's files and the job's own in it. */
  async beginJob(open: () => Promise<Sandbox>, run: Run, { inputs, scripts, blocks }: JobContent): Promise<JobSandbox> {
    await this.files.addInputs(inputs);
    const isNew = !this.#sandbox?.isAlive;
    if (isNew) this[Symbol.dispose]();
    this.#sandbox ??= await open();
    this.kernel ??= this.#sandbox.kernel();
    const sandbox = new JobSandbox(this.#sandbox, run);
    await this.files.restore(sandbox.upload, isNew);
    this.blocksRun += blocks;
    this.variablesLost = false;
    this.#noteLoss(run.output);
    this.#replaceScripts(sandbox.upload, scripts);
    return sandbox;
  }

  endJob(output: Transcription): void {
    this.#noteLoss(output);
  }

  #noteLoss(output: Transcription): void {
    const hasVariables = this.kernel?.isAlive ?? false;
    if (this.#hadVariables && !hasVariables) {
      this.variablesLost = true;
      output.note(VARIABLES_LOST);
    }
    this.#hadVariables = hasVariables;
  }

  /** One in the working folder goes at once, since code would take it for data. */
  #replaceScripts(upload: Upload, scripts: string[]): void {
    const old = this.#scripts.splice(0);
    for (const [index, path] of old.entries()) {
      if (path.startsWith("/") && old.length - index < KEPT_SCRIPTS) this.#scripts.push(path);
      else upload.add(path, undefined, { kind: "removed" });
    }
    this.#scripts.push(...scripts);
  }

  /** Goes back to the saved files, after a job that could not be finished. */
  reset(): void {
    this[Symbol.dispose]();
    this.files.forget();
  }

  /** Ends its sandbox. A later job gets a new one. */
  [Symbol.dispose](): void {
    this.#sandbox?.[Symbol.dispose]();
    this.#sandbox = undefined;
    this.kernel = undefined;
  }
}
