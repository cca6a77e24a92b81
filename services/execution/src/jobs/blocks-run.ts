import type { Block, BlockResult } from "@toolyard/jobs";
import type { FileLimits, Sandbox } from "../sandbox/sandbox.ts";
import { importedNames } from "../templates/imports.ts";
import type { Attempt, Outcome, RunContext } from "./attempt.ts";
import { blockResult, judge, statusOf, type TimeLimit, timeoutVerdict, type Verdict } from "./endings.ts";
import { findInputFiles } from "./input-files.ts";
import { PYTHON } from "./languages.ts";
import { type BlockFile, planSteps, type Step } from "./plan.ts";
import { describeLeftOut } from "./produced-files.ts";

const SUCCESS: Verdict = { exitCode: 0, limit: null };

/** One attempt at a job of blocks: from a fresh sandbox to stored files. */
export class BlocksRun {
  readonly #context: RunContext;
  readonly #attempt: Attempt;
  readonly #fileLimits: FileLimits;
  readonly #startedAt = performance.now();
  readonly #blocks: BlockResult[] = [];

  constructor(context: RunContext, attempt: Attempt) {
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
    const { settings, templates, registry, store } = this.#context;
    const { job, origin, output, signal, resources } = this.#attempt;
    const steps = planSteps(blocks);
    const files = steps.flatMap((step) => ("file" in step ? [step.file] : []));
    const inputs = await findInputFiles(registry, origin.workspace, job.files, settings.TOOLYARD_JOB_FOLDER_BYTES);
    const imports = files.flatMap((file) => (file.language === PYTHON ? importedNames(file.code) : []));
    const sandbox = resources.use(await templates.take(imports));
    for (const { path, objectKey } of inputs) await sandbox.writeStream(path, await store.getStream(objectKey));

    // Named files are there from the start, so that a block can import one that comes later in the message.
    // One that replaces an earlier file waits for its turn.
    const unwritten = new Set(files);
    const takenPaths = new Set(inputs.map(({ path }) => path));
    const write = (file: BlockFile): void => {
      if (!unwritten.delete(file)) return;
      sandbox.write(file.path, Buffer.from(file.code), { returned: file.isNamed, executable: !!file.language });
    };
    for (const file of files) {
      if (file.isNamed && !takenPaths.has(file.path)) write(file);
      takenPaths.add(file.path);
    }

    let verdict = SUCCESS;
    for (const step of steps) {
      if (signal.aborted || verdict.exitCode !== 0) break;
      if ("file" in step) write(step.file);
      verdict = await this.#take(step, sandbox, step === steps.at(-1));
      if (verdict.note && !signal.aborted) output.note(verdict.note);
    }
    if (signal.aborted) return { status: "cancelled", exit_code: null, blocks: this.#blocks, files: [] };
    return this.#collect(sandbox, verdict);
  }

  async #take(step: Step, sandbox: Sandbox, isLast: boolean): Promise<Verdict> {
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

  async #runBlock(step: Step & { action: "run" }, sandbox: Sandbox, isLast: boolean): Promise<Verdict> {
    const { job, output, signal } = this.#attempt;
    const blockStartedAt = performance.now();
    const leftMs = job.total_timeout_seconds * 1000 - (blockStartedAt - this.#startedAt);
    const time: TimeLimit =
      leftMs < job.timeout_seconds * 1000
        ? { kind: "total_timeout", seconds: job.total_timeout_seconds }
        : { kind: "timeout", seconds: job.timeout_seconds };
    if (leftMs <= 0) return timeoutVerdict(time);

    const running = sandbox.run({
      program: step.language.program,
      script: step.file.path.startsWith("-") ? `./${step.file.path}` : step.file.path,
      searchPath: [step.importFolder],
      stdin: step.stdin ?? job.stdin,
      timeoutMs: Math.min(leftMs, job.timeout_seconds * 1000),
      signal,
      onOutput: (bytes) => output.write(bytes),
    });
    if (isLast) sandbox.askForFiles(this.#fileLimits);
    const ending = await running;
    if (ending.kind === "unwritable") return unwritableVerdict(ending);
    const verdict = judge(ending, time, this.#context.settings);
    this.#blocks.push(blockResult(ending, verdict, blockStartedAt, output));
    return verdict;
  }

  async #collect(sandbox: Sandbox, lastVerdict: Verdict): Promise<Outcome> {
    const { output, produced } = this.#attempt;
    let verdict = lastVerdict;
    const collection = await sandbox.collect(this.#fileLimits, (path, content) => produced.add(path, content));
    if (!collection) {
      await produced.discard();
      output.note("The sandbox ended before its files could be saved.");
      if (verdict.exitCode === 0) verdict = { exitCode: 1, limit: null };
    } else if (collection.unwritable && verdict.exitCode === 0) {
      verdict = unwritableVerdict(collection.unwritable);
      output.note(verdict.note ?? "");
    }
    const { files, leftOut } = await produced.stored();
    for (const entry of [...(collection?.leftOut ?? []), ...leftOut])
      output.note(describeLeftOut(entry, this.#fileLimits));
    return { status: statusOf(verdict), exit_code: verdict.exitCode, blocks: this.#blocks, files };
  }
}

function unwritableVerdict({ path, reason }: { path: string; reason: string }): Verdict {
  return { exitCode: 1, limit: null, note: `Could not save ${path}: ${reason}.` };
}
