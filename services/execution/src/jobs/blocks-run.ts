import type { Block, BlockResult } from "@toolyard/jobs";
import type { LeftOutFiles } from "../sandbox/messages.ts";
import type { FileLimits, Sandbox } from "../sandbox/sandbox.ts";
import { transferFiles } from "../sandbox/transfer.ts";
import { importedNames } from "../templates/imports.ts";
import { type GeneralTool, openGeneralTool } from "../tools/general.ts";
import { Secrets } from "../tools/masking.ts";
import { type Attempt, CONTAINER_DELETED, HANDED_BACK, type Outcome, type RunContext } from "./attempt.ts";
import { statusOf, unwritableVerdict, type Verdict } from "./endings.ts";
import { findInputFiles, type InputFile } from "./input-files.ts";
import { PYTHON } from "./languages.ts";
import { type BlockFile, planSteps, type RunStep, type Step } from "./plan.ts";
import { describeLeftOut } from "./produced-files.ts";
import { runBlock } from "./run-block.ts";
import { Shown } from "./shown.ts";

const SUCCESS: Verdict = { exitCode: 0, limit: null };
const FILES_LOST: Verdict = { exitCode: 1, limit: null, note: "The sandbox ended before its files could be saved." };

/** One attempt at a job of blocks: from a fresh sandbox to stored files. */
export class BlocksRun {
  readonly #context: RunContext;
  readonly #attempt: Attempt;
  readonly #fileLimits: FileLimits;
  readonly #startedAt: number;
  readonly #blocks: BlockResult[] = [];
  readonly #tools = new Map<Step, GeneralTool>();
  readonly #written = new Set<BlockFile>();
  readonly #shown: Shown;
  readonly #returnsBlocks: boolean;
  #secrets: Secrets | undefined;

  constructor(context: RunContext, attempt: Attempt, { startedAt = performance.now(), isFirst = true } = {}) {
    this.#startedAt = startedAt;
    this.#context = context;
    this.#attempt = attempt;
    this.#shown = new Shown(attempt.budget);
    // Named blocks are the job's code, which a private job must not leave behind, and are the same in every case.
    this.#returnsBlocks = isFirst && attempt.job.store !== false;
    this.#fileLimits = {
      files: attempt.budget.files,
      file_bytes: context.settings.TOOLYARD_MAX_FILE_BYTES,
      total_bytes: attempt.budget.fileBytes,
      removals: attempt.job.files.length > 0,
    };
  }

  async run(blocks: Block[]): Promise<Outcome> {
    const { settings, registry } = this.#context;
    const { job, origin, output, signal, resources, container } = this.#attempt;
    const steps = planSteps(blocks, container?.blocksRun);
    const runs = steps.filter((step) => step.action === "run");
    await this.#openTools(runs);
    const inputs = await findInputFiles(registry, origin, job, settings.TOOLYARD_JOB_FOLDER_BYTES);
    // A job's only block needs no second sandbox for its tool, unless the first is kept.
    const soleTool = runs.length === 1 && !container ? this.#tools.get(runs[0] as Step) : undefined;
    if (soleTool) this.#fileLimits.secrets = soleTool.secrets.spellings;
    const sharing = steps.filter((step) => soleTool || !this.#tools.has(step));
    const take = (): Promise<Sandbox> => this.#takeSandbox(sharing, soleTool);
    const sandbox = container ? await container.beginJob(take, steps, inputs, output) : resources.use(await take());
    await this.#placeFiles(sandbox, steps, inputs);

    let verdict = SUCCESS;
    for (const step of steps) {
      if (signal.aborted || verdict.exitCode !== 0) break;
      const tool = this.#tools.get(step);
      if (step.action === "run" && tool && !soleTool) verdict = await this.#runApart(step, tool, sandbox, steps);
      else verdict = await this.#take(step, sandbox, step === steps.at(-1));
      if (verdict.note && !signal.aborted) output.note(verdict.note);
    }
    const tools = [...this.#tools.values()].flatMap(({ use }) => use ?? []);
    const cancelled: Outcome = { status: "cancelled", exit_code: null, blocks: this.#blocks, files: [], tools };
    if (signal.reason === CONTAINER_DELETED) {
      container?.reset();
      output.note("The container was deleted.");
      return cancelled;
    }
    // A cancelled job keeps its files as they now are. One that is handed back will make them again.
    const outcome = signal.reason === HANDED_BACK ? cancelled : await this.#collect(sandbox, verdict);
    container?.endJob(output);
    return signal.aborted ? { ...outcome, status: "cancelled", exit_code: null, tools } : { ...outcome, tools };
  }

  /** Before anything runs, so that a tool that is unknown or forbidden refuses the whole job. */
  async #openTools(runs: RunStep[]): Promise<void> {
    const { job, origin, output } = this.#attempt;
    for (const step of runs) {
      if (step.tool) this.#tools.set(step, await openGeneralTool(this.#context, origin, step.tool, job.trial));
    }
    const [first, ...others] = new Set(this.#tools.values().map(({ secrets }) => secrets));
    this.#secrets =
      first && others.length > 0 ? new Secrets([first, ...others].flatMap(({ values }) => values)) : first;
    if (this.#secrets) output.hide(this.#secrets);
  }

  async #takeSandbox(steps: Step[], tool: GeneralTool | undefined): Promise<Sandbox> {
    const imports = steps.flatMap((step) =>
      "file" in step && step.file.language === PYTHON ? importedNames(step.file.code) : [],
    );
    const sandbox = await this.#context.templates.take([...imports, ...(tool?.imports ?? [])], tool?.environment_id);
    sandbox.limitMemory(this.#attempt.container?.memoryBytes ?? this.#attempt.job.limits?.memory_bytes);
    for (const [path, content] of tool?.files ?? []) sandbox.write(path, content, { executable: true });
    return sandbox;
  }

  /** Named files are there from the start, so that a block can import a later one. One that replaces another waits. */
  async #placeFiles(sandbox: Sandbox, steps: Step[], inputs: InputFile[]): Promise<void> {
    for (const { path, objectKey } of this.#attempt.container ? [] : inputs) {
      await sandbox.writeStream(path, await this.#context.store.getStream(objectKey));
    }
    const takenPaths = new Set(inputs.map(({ path }) => path));
    for (const step of steps) {
      if (!("file" in step)) continue;
      if (step.file.isNamed && !takenPaths.has(step.file.path)) this.#write(sandbox, step.file);
      takenPaths.add(step.file.path);
    }
  }

  #write(sandbox: Sandbox, file: BlockFile): void {
    if (this.#written.has(file)) return;
    this.#written.add(file);
    // A container saves what is returned to it, and keeps every file in its folder.
    const returned = file.isNamed && (this.#returnsBlocks || !!this.#attempt.container);
    sandbox.write(file.path, Buffer.from(file.code), { returned, executable: !!file.language });
  }

  async #take(step: Step, sandbox: Sandbox, isLast: boolean): Promise<Verdict> {
    if ("file" in step) this.#write(sandbox, step.file);
    switch (step.action) {
      case "save":
        return SUCCESS;
      case "pass":
        return { ...SUCCESS, note: step.note };
      case "refuse":
        return { exitCode: 1, limit: null, note: step.note };
      case "run": {
        const { result, ...verdict } = await runBlock(this.#context, this.#attempt, step, {
          sandbox,
          tool: this.#tools.get(step),
          shown: this.#shown,
          jobStartedAt: this.#startedAt,
          thenCollect: isLast ? (this.#attempt.container?.files.limits ?? this.#fileLimits) : undefined,
        });
        if (result) this.#blocks.push(result);
        return verdict;
      }
    }
  }

  /** Runs a tool's block in a sandbox of its own, with the working folder copied there and its changes copied back. */
  async #runApart(step: RunStep, tool: GeneralTool, shared: Sandbox, steps: Step[]): Promise<Verdict> {
    const folderBytes = this.#context.settings.TOOLYARD_JOB_FOLDER_BYTES;
    using own = await this.#takeSandbox([step, ...steps.filter(({ action }) => action === "save")], tool);
    if (step.file.isNamed) this.#write(shared, step.file);
    const copied = await transferFiles(shared, own, folderBytes, { transfer: "all" });
    if (!copied) return FILES_LOST;
    if (copied.unwritable) return unwritableVerdict(copied.unwritable);
    const verdict = await this.#take(step, own, false);
    const changed = await transferFiles(own, shared, folderBytes, {
      transfer: "changes",
      secrets: tool.secrets.spellings,
    });
    this.#noteLeftOut(changed?.leftOut ?? []);
    return changed || verdict.exitCode !== 0 ? verdict : FILES_LOST;
  }

  async #collect(sandbox: Sandbox, lastVerdict: Verdict): Promise<Outcome> {
    const { job, output, produced, container, budget } = this.#attempt;
    const unreturned = new Set(this.#returnsBlocks ? [] : this.#written.values().map(({ path }) => path));
    const collection = await (container
      ? container.files.save(sandbox, job.id, produced, unreturned)
      : sandbox.collect(this.#fileLimits, ({ path, kind }, content) =>
          kind === "removed" ? produced.noteRemoved(path, content) : produced.add(path, content),
        ));
    if (!collection) {
      container?.reset();
      await produced.discardUnreported();
    }
    const fault = collection ? collection.unwritable && unwritableVerdict(collection.unwritable) : FILES_LOST;
    if (fault?.note && fault !== lastVerdict) output.note(fault.note);
    const verdict = lastVerdict.exitCode === 0 && fault ? fault : lastVerdict;
    const { files, leftOut } = await produced.stored();
    this.#noteLeftOut([...(collection?.leftOut ?? []), ...leftOut]);
    budget.files -= files.length;
    for (const { bytes } of files) budget.fileBytes -= bytes;
    const { results, note } = this.#shown.read(files, this.#secrets);
    if (note) output.note(note);
    return {
      status: statusOf(verdict),
      exit_code: verdict.exitCode,
      blocks: this.#blocks,
      files,
      results,
      removed_files: produced.removed,
    };
  }

  #noteLeftOut(entries: LeftOutFiles): void {
    for (const entry of entries) this.#attempt.output.note(describeLeftOut(entry, this.#context.settings));
  }
}
