import type { BlockResult, BlocksJob } from "@toolyard/jobs";
import { importedNames, type Sandbox, type Selection } from "@toolyard/sandbox";
import { JobSandbox } from "../commands/job-sandbox.ts";
import { transferFiles, wholeFolder } from "../commands/transfer.ts";
import { statusOf, timeLimit, timeoutVerdict, unwritableVerdict, type Verdict } from "../commands/verdicts.ts";
import { findInputFiles, type InputFile } from "../files/input-files.ts";
import { describeLeftOut, type LeftOutFiles } from "../files/produced-files.ts";
import { toolGrant } from "../network/grants.ts";
import { Secrets } from "../output/masking.ts";
import { type GeneralTool, openGeneralTool } from "../tools/general.ts";
import { noteWithheldSecrets } from "../tools/tools.ts";
import { type Attempt, CANCELLED, type Dependencies, type Outcome, stopReason } from "./attempt.ts";
import { PYTHON } from "./languages.ts";
import { type BlockFile, commandOf, planSteps, type RunStep, type Step } from "./plan.ts";
import { Shown } from "./shown.ts";

const SUCCESS: Verdict = { exitCode: 0, limit: null };
const FILES_LOST: Verdict = { exitCode: 1, limit: null, note: "The sandbox ended before its files could be saved." };

/** One run of a job's blocks: open a sandbox, write the files, run each block, collect. */
export class BlocksRun {
  readonly #dependencies: Dependencies;
  readonly #attempt: Attempt;
  readonly #job: BlocksJob;
  readonly #selection: Selection;
  readonly #blocks: BlockResult[] = [];
  readonly #tools = new Map<Step, GeneralTool>();
  readonly #written = new Set<BlockFile>();
  readonly #shown: Shown;
  readonly #returnsBlocks: boolean;
  #secrets: Secrets | undefined;

  constructor(dependencies: Dependencies, attempt: Attempt, job: BlocksJob, { isFirstCase = true } = {}) {
    const { budget, container } = attempt;
    this.#dependencies = dependencies;
    this.#attempt = attempt;
    this.#job = job;
    this.#shown = new Shown(budget);
    // Named blocks are the job's code, which a private job must not leave behind, and are the same in every case.
    this.#returnsBlocks = isFirstCase && job.store !== false;
    this.#selection = container?.files.selection ?? {
      what: "changed_files",
      namesRemovals: job.files.length > 0,
      maxFiles: budget.files,
      maxFileBytes: dependencies.settings.TOOLYARD_MAX_FILE_BYTES,
      maxTotalBytes: budget.fileBytes,
    };
  }

  async run(): Promise<Outcome> {
    const { origin, output, signal, container, limits } = this.#attempt;
    const steps = planSteps(this.#job.blocks, container?.blocksRun);
    const runs = steps.filter((step) => step.action === "run");
    await this.#openTools(runs);
    const inputs = await findInputFiles(this.#dependencies.registry, origin, this.#job, limits.folderBytes);
    // A job's only block needs no second sandbox for its tool, unless the first is kept.
    const soleTool = runs.length === 1 && !container ? this.#tools.get(runs[0] as Step) : undefined;
    using shared = await this.#openShared(steps, soleTool, inputs);

    let verdict = SUCCESS;
    for (const step of steps) {
      if (signal.aborted || verdict.exitCode !== 0) break;
      const tool = this.#tools.get(step);
      if (step.action === "run" && tool && !soleTool) verdict = await this.#runApart(step, tool, shared, steps);
      else verdict = await this.#take(step, shared, step === steps.at(-1));
      if (verdict.note && !signal.aborted) output.note(verdict.note);
    }
    const tools = [...this.#tools.values()].flatMap(({ use }) => use ?? []);
    const cancelled = { ...CANCELLED, blocks: this.#blocks, tools };
    if (stopReason(signal) === "container_deleted") {
      container?.reset();
      output.note("The container was deleted.");
      return cancelled;
    }
    // A cancelled job keeps its files as they now are. One that is handed back will make them again.
    const outcome = stopReason(signal) === "handed_back" ? cancelled : await this.#collect(shared, verdict);
    container?.endJob(output);
    return signal.aborted ? { ...outcome, status: "cancelled", exit_code: null, tools } : { ...outcome, tools };
  }

  /** Before anything runs, so that a tool that is unknown or forbidden refuses the whole job. */
  async #openTools(runs: RunStep[]): Promise<void> {
    const { origin, output } = this.#attempt;
    const { tools, bytecode } = this.#dependencies;
    for (const step of runs) {
      if (step.tool) this.#tools.set(step, await openGeneralTool(tools, bytecode, origin, step.tool, this.#job.trial));
    }
    const [first, ...others] = new Set(this.#tools.values().map(({ secrets }) => secrets));
    this.#secrets =
      first && others.length > 0 ? new Secrets([first, ...others].flatMap(({ values }) => values)) : first;
    if (this.#secrets) output.hide(this.#secrets);
  }

  /** The sandbox that has the working folder: a fresh one, or the container's. */
  async #openShared(steps: Step[], soleTool: GeneralTool | undefined, inputs: InputFile[]): Promise<JobSandbox> {
    const { container, resources } = this.#attempt;
    const sharing = steps.filter((step) => soleTool || !this.#tools.has(step));
    const open = (): Promise<Sandbox> => this.#openSandbox(sharing, soleTool);
    const scripts = steps.flatMap((step) => (step.action === "run" && !step.file.isNamed ? step.file.path : []));
    const shared = container
      ? await container.beginJob(open, this.#attempt, { inputs, scripts, blocks: steps.length })
      : new JobSandbox(resources.use(await open()), this.#attempt);
    if (soleTool) {
      this.#selection.secrets = soleTool.secrets.spellings;
      placeTool(shared, soleTool);
    }
    for (const { path, objectKey } of container ? [] : inputs)
      await shared.upload.addStream(path, await this.#dependencies.store.getStream(objectKey));
    // Named files are there from the start, so that a block can import a later one. One that replaces another waits.
    const takenPaths = new Set(inputs.map(({ path }) => path));
    for (const step of steps) {
      if (!("file" in step)) continue;
      if (step.file.isNamed && !takenPaths.has(step.file.path)) this.#write(shared, step.file);
      takenPaths.add(step.file.path);
    }
    return shared;
  }

  #openSandbox(steps: Step[], tool: GeneralTool | undefined): Promise<Sandbox> {
    const imports = steps.flatMap((step) =>
      "file" in step && step.file.language === PYTHON ? importedNames(step.file.code) : [],
    );
    return this.#dependencies.sandboxes.open({
      imports: [...imports, ...(tool?.imports ?? [])],
      environment: tool?.environment_id,
      memoryBytes: this.#attempt.limits.memoryBytes,
    });
  }

  #write({ upload }: JobSandbox, file: BlockFile): void {
    if (this.#written.has(file)) return;
    this.#written.add(file);
    // A container saves only its changes, and must keep every file in its folder.
    const isChange = file.isNamed && (this.#returnsBlocks || !!this.#attempt.container);
    upload.add(file.path, Buffer.from(file.code), { isChange, executable: !!file.language });
  }

  async #take(step: Step, sandbox: JobSandbox, isLast: boolean): Promise<Verdict> {
    if ("file" in step) this.#write(sandbox, step.file);
    switch (step.action) {
      case "save":
        return SUCCESS;
      case "pass":
        return { ...SUCCESS, note: step.note };
      case "refuse":
        return { exitCode: 1, limit: null, note: step.note };
      case "run":
        return this.#runBlock(step, sandbox, isLast);
    }
  }

  async #runBlock(step: RunStep, sandbox: JobSandbox, isLast: boolean): Promise<Verdict> {
    const { output, container, startedAt } = this.#attempt;
    const time = timeLimit(this.#job, startedAt);
    if (time.leftMs <= 0) return timeoutVerdict(time);
    const tool = this.#tools.get(step);
    const grant = container?.grant ?? this.#dependencies.poolGrant;
    if (tool) noteWithheldSecrets(tool, output);
    const variables = tool ? { ...tool.variables, PYTHONPATH: tool.roots.join(":") } : grant.variables;
    const { result, ...verdict } = await sandbox.run(
      { ...commandOf(step, tool?.roots), variables },
      {
        time,
        stdin: step.stdin ?? this.#job.stdin,
        grantee: tool ? toolGrant(tool) : grant,
        kernel: tool ? undefined : container?.kernel,
        onShown: (bytes) => this.#shown.add(bytes),
        thenCollect: isLast ? this.#selection : undefined,
      },
    );
    if (result) this.#blocks.push(result);
    return verdict;
  }

  /** Runs a tool's block in a sandbox of its own, with the working folder copied there and its changes copied back. */
  async #runApart(step: RunStep, tool: GeneralTool, shared: JobSandbox, steps: Step[]): Promise<Verdict> {
    const { folderBytes } = this.#attempt.limits;
    using sandbox = await this.#openSandbox([step, ...steps.filter(({ action }) => action === "save")], tool);
    using own = new JobSandbox(sandbox, this.#attempt);
    placeTool(own, tool);
    if (step.file.isNamed) this.#write(shared, step.file);
    if (!(await transferFiles(shared, own, wholeFolder("everything", folderBytes)))) return FILES_LOST;
    if (shared.upload.failure) return unwritableVerdict(shared.upload.failure);
    const verdict = await this.#take(step, own, false);
    const changes = { ...wholeFolder("changes", folderBytes), secrets: tool.secrets.spellings };
    const leftOut = await transferFiles(own, shared, changes);
    this.#noteLeftOut(leftOut ?? []);
    return leftOut || verdict.exitCode !== 0 ? verdict : FILES_LOST;
  }

  async #collect(shared: JobSandbox, lastVerdict: Verdict): Promise<Outcome> {
    const { output, produced, container, budget } = this.#attempt;
    const unreturned = new Set(this.#returnsBlocks ? [] : this.#written.values().map(({ path }) => path));
    const leftInSandbox = await (container
      ? container.files.save(shared, this.#job.id, produced, unreturned)
      : shared.collect(this.#selection, ({ path, kind }, content) =>
          kind === "removed" ? produced.noteRemoved(path) : produced.add(path, content),
        ));
    if (!leftInSandbox) {
      container?.reset();
      await produced.discardUnreported();
    }
    const { failure } = shared.upload;
    const fault = leftInSandbox ? failure && unwritableVerdict(failure) : FILES_LOST;
    if (fault?.note && fault.note !== lastVerdict.note) output.note(fault.note);
    const verdict = lastVerdict.exitCode === 0 && fault ? fault : lastVerdict;
    const { files, leftOut } = await produced.stored();
    this.#noteLeftOut([...(leftInSandbox ?? []), ...leftOut]);
    budget.files -= files.length;
    for (const { bytes } of files) budget.fileBytes -= bytes;
    const { results, note } = this.#shown.read(files, this.#secrets);
    if (note) output.note(note);
    const status = statusOf(verdict);
    return {
      status,
      exit_code: verdict.exitCode,
      blocks: this.#blocks,
      files,
      results,
      removed_files: produced.removed,
    };
  }

  #noteLeftOut(entries: LeftOutFiles[]): void {
    for (const entry of entries) this.#attempt.output.note(describeLeftOut(entry, this.#dependencies.settings));
  }
}

function placeTool({ upload }: JobSandbox, { files }: GeneralTool): void {
  for (const [path, content] of files) upload.add(path, content, { executable: true });
}
