import { type Duplex, Readable } from "node:stream";
import type { MemoryWatch } from "../memory/memory-guard.ts";
import { type Network, Outbound } from "../network/outbound.ts";
import { Bridge } from "../protocol/bridge.ts";
import type { Frame, FrameSocket } from "../protocol/frames.ts";
import { Link } from "../protocol/link.ts";
import type { Answer, Order, TerminalSize } from "../protocol/messages.ts";
import { type Command, type Script, toOrderFields } from "./command.ts";
import { Files } from "./files.ts";
import { type LiveProcess, Process, type ProcessHost, type ProcessOptions, withStreams } from "./process.ts";
import type { Upload } from "./upload.ts";

export interface RunOptions extends ProcessOptions {
  stdin?: string | undefined;
  /** It does not start if this has failed. */
  upload?: Upload | undefined;
  /** Gives standard error a pipe of its own, at the cost of the order between the two. */
  separatesStreams?: boolean | undefined;
  /** Stopping it then spares the sandbox's other processes. */
  hasOwnGroup?: boolean | undefined;
  /** Gets the console's output from now until the next run, that of background processes too. */
  onOutput?: ((bytes: Buffer, isStderr: boolean) => void) | undefined;
  /** Gets the lines of JSON that `display()` has written. */
  onShown?: ((bytes: Buffer) => void) | undefined;
}

/** A Python process that runs one script at a time, and keeps their variables. */
export interface Kernel extends Disposable {
  /** False before the first script, and once the process has died. The next script then starts a new one. */
  readonly isAlive: boolean;
  run(command: Command & { script: Script }, options?: RunOptions): Process;
}

/** What a sandbox needs of its template. */
export interface SandboxHost {
  watchMemory(onExceeded: () => void): MemoryWatch;
  isLauncherAlive(): boolean;
  kill(): void;
  release(): void;
}

/** Namespaces, folders and limits of its own, with a supervisor inside that takes orders. */
export class Sandbox implements Disposable {
  readonly files: Files;
  readonly #link: Link;
  readonly #host: SandboxHost;
  readonly #memory: MemoryWatch;
  readonly #processHost: ProcessHost;
  readonly #running = new Set<Process>();
  readonly #liveKernels = new Set<number>();
  #outbound: Outbound | undefined;
  #network: Network | undefined;
  #onOutput: RunOptions["onOutput"];
  #isDisposed = false;

  constructor(frames: FrameSocket<Answer, Order>, host: SandboxHost) {
    const link = new Link(frames, host.kill, (answer) => this.#takeUnasked(answer));
    this.#link = link;
    this.#host = host;
    this.#memory = host.watchMemory(() => this.#killAll());
    this.#processHost = {
      link,
      wasOutOfMemory: () => this.#memory.wasExceeded(),
      isLauncherAlive: host.isLauncherAlive,
    };
    this.files = new Files(link);
  }

  get isAlive(): boolean {
    return this.#link.isOpen;
  }

  /** Starts a process on the console, which all such processes share so that their output keeps its order. */
  run(command: Command, options: RunOptions = {}): Process {
    return this.#runOnConsole(command, options, null);
  }

  /** Starts a process with pipes of its own, or on a terminal of this size. */
  spawn(command: Command, { terminal, ...options }: ProcessOptions & { terminal?: TerminalSize } = {}): LiveProcess {
    const link = this.#link;
    options.signal?.throwIfAborted();
    const [stream, stderr_stream] = [link.newId(), link.newId()];
    const main = Bridge.open(link, stream);
    const stderr = terminal ? Readable.from([]) : Bridge.open(link, stderr_stream);
    const stdio = terminal
      ? ({ kind: "terminal", stream, size: terminal } as const)
      : ({ kind: "pipes", stream, stderr_stream } as const);
    const order = {
      type: "spawn",
      ...toOrderFields(command),
      stdio,
      kernel: null,
      has_own_group: true,
      upload: null,
    } as const;
    const process = new Process(this.#processHost, options, (id) => link.send({ ...order, id }));
    return withStreams(this.#track(process), link, main, stderr);
  }

  kernel(): Kernel {
    const id = this.#link.newId();
    const isAlive = (): boolean => this.isAlive && this.#liveKernels.has(id);
    return {
      get isAlive() {
        return isAlive();
      },
      run: (command, options) => this.#runOnConsole(command, { ...options, hasOwnGroup: true }, id),
      [Symbol.dispose]: () => this.#link.send({ type: "end_kernel", id }),
    };
  }

  /** Sets what processes may reach from now on. Until then, every connection out is refused. */
  useNetwork(network: Network): void {
    const reachBefore = this.#network?.reach ?? "nothing";
    this.#network = network;
    if (network.reach === reachBefore) return;
    void this.#link.ask({ type: "set_network", reach: network.reach }).then((answer) => {
      if (answer?.type === "failed") network.onFailure(`There is no network: ${answer.reason}.`);
    });
  }

  /** A connection to a server that listens on this port inside. */
  async connect(port: number): Promise<Duplex> {
    const stream = this.#link.newId();
    const connection = Bridge.open(this.#link, stream);
    const answer = await this.#link.ask({ type: "connect", port, stream });
    if (answer?.type === "done") return connection;
    connection.destroy();
    throw Object.assign(new Error(`Nothing in the sandbox listens on port ${port}.`), { code: "ECONNREFUSED" });
  }

  /** The CPU time of all its processes so far, and the memory that they and its files hold now. */
  async usage(): Promise<{ cpuMs: number; memoryBytes: number }> {
    const answer = await this.#link.ask({ type: "usage" });
    if (answer?.type !== "usage") throw new Error("The sandbox has ended.");
    return { cpuMs: answer.cpu_ms, memoryBytes: this.#memory.usedBytes() };
  }

  /**
   * Halts every process, until `thaw` or the start of another. With `after`, it waits for that process's end.
   * It resolves once the host has taken all that they have sent over the network.
   */
  async freeze(after?: Process): Promise<void> {
    await this.#link.ask({ type: "freeze", after: after?.id ?? null });
  }

  thaw(): void {
    this.#link.send({ type: "thaw", id: this.#link.newId() });
  }

  #runOnConsole(command: Command, options: RunOptions, kernel: number | null): Process {
    const { stdin = "", upload, separatesStreams = false, hasOwnGroup = false } = options;
    const stdio = { kind: "console", is_split: separatesStreams } as const;
    const order = { ...toOrderFields(command), stdio, kernel, has_own_group: hasOwnGroup, upload: upload?.id ?? null };
    this.#onOutput = options.onOutput;
    const start = (id: number): void => this.#link.send({ type: "spawn", id, ...order }, Buffer.from(stdin));
    return this.#track(new Process(this.#processHost, { ...options, isInKernel: kernel !== null }, start));
  }

  #track(process: Process): Process {
    const forget = (): boolean => this.#running.delete(process);
    this.#running.add(process);
    process.ended.then(forget, forget);
    return process;
  }

  #takeUnasked(answer: Frame<Answer>): void {
    if (answer.type === "output") this.#onOutput?.(answer.body, answer.is_stderr);
    if (answer.type === "kernel" && answer.id <= this.#link.lastId)
      this.#liveKernels[answer.is_alive ? "add" : "delete"](answer.id);
    if (answer.type !== "dial") return;
    this.#outbound ??= new Outbound(this.#link, () => this.#network);
    this.#outbound.open(answer);
  }

  #killAll(): void {
    this.#link.send({ type: "kill_all", id: this.#link.newId() });
    for (const process of this.#running) process.stop();
  }

  [Symbol.dispose](): void {
    if (this.#isDisposed) return;
    this.#isDisposed = true;
    this.#memory[Symbol.dispose]();
    this.#link.destroy();
    this.#host.release();
  }
}
