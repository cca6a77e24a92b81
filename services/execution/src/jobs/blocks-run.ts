import type { Block, BlockResult } from "@toolyard/jobs";
import type { LeftOutFiles } from "../sandbox/messages.ts";
import type { FileLimits, Sandbox } from "../sandbox/sandbox.ts";
import { transferFiles } from "../sandbox/transfer.ts";
import { importedNames } from "../templates/imports.ts";
import { type GeneralTool, openGeneralTool } from "../tools/general.ts";
import { Secrets } from "../tools/masking.ts";
import { noteWithheldSecrets } from "../tools/task.ts";
import type { Attempt, Outcome, RunContext } from "./attempt.ts";
import { blockResult, judge, statusOf, type TimeLimit, timeoutVerdict, type Verdict } from "./endings.ts";
import { findInputFiles } from "./input-files.ts";
import { PYTHON } from "./languages.ts";
import { type BlockFile, planSteps, type RunStep, type Step } from "./plan.ts";
import { describeLeftOut } from "./produced-files.ts";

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

  constructor(context: RunContext, attempt: Attempt, startedAt = performance.now()) {
    this.#startedAt = startedAt;
    this.#context = context;
    this.#attempt = attempt;
    this.#fileLimits = {
      files: context.settings.TOOLYARD_MAX_RETURNED_FILES,
      file_bytes: context.settings.TOOLYARD_MAX_FILE_BYTES,
      // Sparse files and hard links can add up to more than the folder holds.
      total_bytes: context.settings.TOOLYARD_JOB_FOLDER_BYTES,
    };
  }

  async run(blocks: Block[]): Promise<Outcome> {
    const { output, signal, resources } = this.#attempt;
    const steps = planSteps(blocks);
    const runs = steps.filter((step) => step.action === "run");
    await this.#openTools(runs);
    // A job's only block needs no second sandbox for its tool.
    const soleTool = runs.length === 1 ? this.#tools.get(runs[0] as Step) : undefined;
    if (soleTool) this.#fileLimits.secrets = soleTool.secrets.spellings;
    const sandbox = resources.use(
      await this.#takeSandbox(
        steps.filter((step) => soleTool || !this.#tools.has(step)),
        soleTool,
      ),
    );
    await this.#placeFiles(sandbox, steps);

    let verdict = SUCCESS;
    for (const step of steps) {
      if (signal.aborted || verdict.exitCode !== 0) break;
      const tool = this.#tools.get(step);
      if (step.action === "run" && tool && !soleTool) verdict = await this.#runApart(step, tool, sandbox, steps);
      else verdict = await this.#take(step, sandbox, step === steps.at(-1));
      if (verdict.note && !signal.aborted) output.note(verdict.note);
    }
    const tools = [...this.#tools.values()].flatMap(({ use }) => use ?? []);
    if (signal.aborted) return { status: "cancelled", exit_code: null, blocks: this.#blocks, files: [], tools };
    return { ...(await this.#collect(sandbox, verdict)), tools };
  }

  /** Before anything runs, so that a tool that is unknown or forbidden refuses the whole job. */
  async #openTools(runs: RunStep[]): Promise<void> {
    const { job, origin, output } = this.#attempt;
    for (const step of runs) {
      if (step.tool) this.#tools.set(step, await openGeneralTool(this.#context, origin, step.tool, job.trial));
    }
    const [first, ...others] = new Set(this.#tools.values().map(({ secrets }) => secrets));
    if (first)
      output.hide(others.length === 0 ? first : new Secrets([first, ...others].flatMap(({ values }) => values)));
  }

  async #takeSandbox(steps: Step[], tool: GeneralTool | undefined): Promise<Sandbox> {
    const imports = steps.flatMap((step) =>
      "file" in step && step.file.language === PYTHON ? importedNames(step.file.code) : [],
    );
    const sandbox = await this.#context.templates.take([...imports, ...(tool?.imports ?? [])], tool?.environment_id);
    sandbox.limitMemory(this.#attempt.job.limits?.memory_bytes);
    for (const [path, content] of tool?.files ?? []) sandbox.write(path, content, { executable: true });
    return sandbox;
  }

  /** Named files are there from the start, so that a block can import a later one. One that replaces another waits. */
  async #placeFiles(sandbox: Sandbox, steps: Step[]): Promise<void> {
    const { settings, registry, store } = this.#context;
    const { job, origin } = this.#attempt;
    const inputs = await findInputFiles(registry, origin.workspace, job.files, settings.TOOLYARD_JOB_FOLDER_BYTES);
    for (const { path, objectKey } of inputs) await sandbox.writeStream(path, await store.getStream(objectKey));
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
    sandbox.write(file.path, Buffer.from(file.code), { returned: file.isNamed, executable: !!file.language });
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
      case "run":
        return this.#runBlock(step, sandbox, isLast);
    }
  }

  /** Runs a tool's block in a sandbox of its own, with the working folder copied there and its changes copied back. */
  async #runApart(step: RunStep, tool: GeneralTool, shared: Sandbox, steps: Step[]): Promise<Verdict> {
    const folderBytes = this.#fileLimits.total_bytes;
    using own = await this.#takeSandbox([step, ...steps.filter(({ action }) => action === "save")], tool);
    if (step.file.isNamed) this.#write(shared, step.file);
    const copied = await transferFiles(shared, own, folderBytes, { transfer: "all" });
    if (!copied) return FILES_LOST;
    if (copied.unwritable) return unwritableVerdict(copied.unwritable);
    const verdict = await this.#take(step, own, false);
    if (this.#attempt.signal.aborted) return verdict;
    const changed = await transferFiles(own, shared, folderBytes, {
      transfer: "changes",
      secrets: tool.secrets.spellings,
    });
    this.#noteLeftOut(changed?.leftOut ?? []);
    return changed || verdict.exitCode !== 0 ? verdict : FILES_LOST;
  }

  async #runBlock(step: RunStep, sandbox: Sandbox, isLast: boolean): Promise<Verdict> {
    const { job, output, signal } = this.#attempt;
    const blockStartedAt = performance.now();
    const leftMs = job.total_timeout_seconds * 1000 - (blockStartedAt - this.#startedAt);
    const time: TimeLimit =
      leftMs < job.timeout_seconds * 1000
        ? { kind: "total_timeout", seconds: job.total_timeout_seconds }
        : { kind: "timeout", seconds: job.timeout_seconds };
    if (leftMs <= 0) return timeoutVerdict(time);

    const tool = this.#tools.get(step);
    if (tool) noteWithheldSecrets(tool, output);
    const running = sandbox.run({
      program: step.language.program,
      script: step.file.path.startsWith("-") ? `./${step.file.path}` : step.file.path,
      // Files in the working folder may come from anyone, so they must not hide a tool's code or libraries.
      searchPath: tool?.roots ?? [step.importFolder],
      lastPath: tool ? [step.importFolder] : [],
      variables: tool ? { ...tool.variables, PYTHONPATH: tool.roots.join(":") } : {},
      stdin: step.stdin ?? job.stdin,
      timeoutMs: Math.min(leftMs, job.timeout_seconds * 1000),
      signal,
      separatesStreams: job.separate_streams,
      onOutput: (bytes, isStderr) => output.write(bytes, isStderr),
    });
    if (isLast) sandbox.askForFiles(this.#fileLimits);
    const ending = await running;
    if (ending.kind === "unwritable") return unwritableVerdict(ending);
    const verdict = judge(ending, time, this.#context.settings, job.limits?.memory_bytes);
    this.#blocks.push(blockResult(ending, verdict, blockStartedAt, output));
    return verdict;
  }

  async #collect(sandbox: Sandbox, lastVerdict: Verdict): Promise<Outcome> {
    const { output, produced } = this.#attempt;
    const collection = await sandbox.collect(this.#fileLimits, ({ path }, content) => produced.add(path, content));
    if (!collection) await produced.discardUnreported();
    const fault = collection ? collection.unwritable && unwritableVerdict(collection.unwritable) : FILES_LOST;
    if (fault?.note && fault !== lastVerdict) output.note(fault.note);
    const verdict = lastVerdict.exitCode === 0 && fault ? fault : lastVerdict;
    const { files, leftOut } = await produced.stored();
    this.#noteLeftOut([...(collection?.leftOut ?? []), ...leftOut]);
    return { status: statusOf(verdict), exit_code: verdict.exitCode, blocks: this.#blocks, files };
  }

  #noteLeftOut(entries: LeftOutFiles): void {
    for (const entry of entries) this.#attempt.output.note(describeLeftOut(entry, this.#fileLimits));
  }
}

function unwritableVerdict({ path, reason }: { path: string; reason: string }): Verdict {
  return { exitCode: 1, limit: null, note: `Could not save ${path}: ${reason}.` };
}
