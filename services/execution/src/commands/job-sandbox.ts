import { addAbortListener } from "node:events";
import type { BlockResult } from "@toolyard/jobs";
import type {
  Collection,
  Command,
  Kernel,
  LeftOut,
  OnEntry,
  Process,
  Sandbox,
  Selection,
  Upload,
} from "@toolyard/sandbox";
import type { JobNetwork } from "../network/access.ts";
import type { Grantee } from "../network/grants.ts";
import type { Transcription } from "../output/transcription.ts";
import { traceRun } from "./trace-run.ts";
import { judge, type SandboxLimits, type TimeLimit, unwritableVerdict, type Verdict } from "./verdicts.ts";

/** What all commands of one attempt at a job have in common. */
export interface Run {
  output: Transcription;
  network: JobNetwork;
  limits: SandboxLimits;
  /** Aborted when the job is cancelled or handed back. */
  signal: AbortSignal;
}

export interface CommandOptions {
  stdin: string;
  /** Whose network rules hold. */
  grantee: Grantee;
  time: TimeLimit;
  /** For a container's sandbox, in which Python keeps its variables and other processes outlive a stopped command. */
  kernel?: Kernel | undefined;
  onShown?: ((bytes: Buffer) => void) | undefined;
  /** For the last command: what `collect` will be asked for. Ordering it now saves a round trip. */
  thenCollect?: Selection | undefined;
}

/** A sandbox while one job uses it. A block, a tool's task and a package's build all run through this. */
export class JobSandbox implements Disposable {
  readonly sandbox: Sandbox;
  /** Everything that the job writes into it. If a write fails, no command runs. */
  readonly upload: Upload;
  readonly #run: Run;
  #ordered: Collection | undefined;

  /** Disposing of this leaves the sandbox open. */
  constructor(sandbox: Sandbox, run: Run) {
    this.sandbox = sandbox;
    this.upload = sandbox.files.upload();
    this.#run = run;
  }

  /** There is a result only if the command has started. */
  async run(command: Command, options: CommandOptions): Promise<Verdict & { result?: BlockResult }> {
    const { output, limits } = this.#run;
    const { time, thenCollect } = options;
    const startedAt = performance.now();
    const network = this.#run.network.forSandbox(options.grantee, output);
    this.sandbox.useNetwork(network);
    const process = this.#start(command, options);
    const mayHaveSent = network.reach !== "nothing";
    const frozen = mayHaveSent || thenCollect ? this.sandbox.freeze(process) : undefined;
    if (thenCollect) this.#ordered = this.sandbox.files.collect(thenCollect, process);

    const ending = await traceRun("argv" in command ? command.argv[0] : "python", process.ended);
    if (ending.kind === "not_started") {
      const { failure } = this.upload;
      return failure
        ? unwritableVerdict(failure)
        : { exitCode: 1, limit: null, note: `The block could not start: ${ending.reason}` };
    }
    // What the command has sent just before its end must arrive, and that counts towards its time.
    if (frozen && mayHaveSent && !ending.limit && !(await this.#isInTime(frozen, startedAt + time.leftMs)))
      ending.limit = "timeout";
    const verdict = judge(ending, time, limits);
    const result = {
      exit_code: verdict.exitCode,
      wall_ms: Math.round((performance.now() - startedAt) * 10) / 10,
      cpu_ms: ending.cpuMs,
      peak_memory_bytes: ending.peakMemoryBytes,
      limit_hit: verdict.limit ?? (output.isPastLimit ? ("output" as const) : null),
    };
    return { ...verdict, result };
  }

  /** Halts the job's processes and hands over their files. Gives undefined if the sandbox died first. */
  async collect(selection: Selection, onEntry: OnEntry): Promise<LeftOut[] | undefined> {
    if (!this.#ordered) void this.sandbox.freeze();
    const collection = this.#ordered ?? this.sandbox.files.collect(selection);
    this.#ordered = undefined;
    const collected = await collection.read(onEntry);
    return collected.kind === "whole" ? collected.leftOut : undefined;
  }

  #start(command: Command, { stdin, time, kernel, onShown }: CommandOptions): Process {
    const { output, signal } = this.#run;
    const options = {
      stdin,
      signal,
      onShown,
      timeoutMs: time.leftMs,
      upload: this.upload,
      separatesStreams: output.separatesStreams,
      hasOwnGroup: kernel !== undefined,
      onOutput: (bytes: Buffer, isStderr: boolean) => output.write(bytes, isStderr),
    };
    return kernel && "script" in command ? kernel.run(command, options) : this.sandbox.run(command, options);
  }

  /** A cancelled job waits no longer, and is not late. */
  async #isInTime(work: Promise<void>, deadline: number): Promise<boolean> {
    const { promise, resolve } = Promise.withResolvers<boolean>();
    using _timer = setTimeout(() => resolve(false), Math.max(deadline - performance.now(), 0));
    using _onAbort = addAbortListener(this.#run.signal, () => resolve(true));
    void work.then(() => resolve(true));
    return await promise;
  }

  [Symbol.dispose](): void {
    this.#ordered?.[Symbol.dispose]();
    this.upload[Symbol.dispose]();
  }
}
