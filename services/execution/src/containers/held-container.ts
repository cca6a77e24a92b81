import type { HeldState } from "@toolyard/jobs";
import type { InputFile } from "../jobs/input-files.ts";
import type { Step } from "../jobs/plan.ts";
import type { Transcription } from "../jobs/transcription.ts";
import { type Grant, poolGrant } from "../network/grants.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { type ContainerContext, ContainerFiles } from "./container-files.ts";

/** Tracebacks quote the scripts of earlier blocks, but they are kept in memory. */
const KEPT_SCRIPTS = 200;
const VARIABLES_LOST = "The container's Python variables were lost. Its files are kept.";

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
  async beginJob(
    take: () => Promise<Sandbox>,
    steps: Step[],
    inputs: InputFile[],
    output: Transcription,
  ): Promise<Sandbox> {
    await this.files.addInputs(inputs);
    const isNew = !this.#sandbox?.isAlive;
    if (isNew) this[Symbol.dispose]();
    this.#sandbox ??= await take();
    await this.files.restore(this.#sandbox, isNew);
    this.blocksRun += steps.length;
    this.variablesLost = false;
    this.#noteLoss(output);
    this.#replaceScripts(this.#sandbox, steps);
    return this.#sandbox;
  }

  endJob(output: Transcription): void {
    this.#noteLoss(output);
  }

  #noteLoss(output: Transcription): void {
    const hasVariables = this.#sandbox?.hasKernel ?? false;
    if (this.#hadVariables && !hasVariables) {
      this.variablesLost = true;
      output.note(VARIABLES_LOST);
    }
    this.#hadVariables = hasVariables;
  }

  /** One in the working folder goes at once, since code would take it for data. */
  #replaceScripts(sandbox: Sandbox, steps: Step[]): void {
    const old = this.#scripts.splice(0);
    for (const [index, path] of old.entries()) {
      if (path.startsWith("/") && old.length - index < KEPT_SCRIPTS) this.#scripts.push(path);
      else sandbox.write(path, Buffer.alloc(0), { kind: "removed" });
    }
    this.#scripts.push(...steps.flatMap((step) => (step.action === "run" && !step.file.isNamed ? step.file.path : [])));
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
  }
}
