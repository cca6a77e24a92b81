import { tracing } from "@toolyard/telemetry";
import type { MemoryWatch } from "../memory/memory-guard.ts";
import { Tunnels } from "../network/tunnels.ts";
import { type Command, toOrder } from "./command.ts";
import type { Frame, FrameSocket } from "./frames.ts";
import type { FileEntry, LeftOutFiles, SupervisorMessage } from "./messages.ts";
import { traceRun } from "./trace-run.ts";

export interface WriteOptions extends Omit<FileEntry, "path"> {
  /** Whether the file is among the job's results even if nothing changes it. */
  returned?: boolean;
}

export type Ending =
  | { kind: "unwritable"; path: string; reason: string }
  | {
      kind: "ended";
      /** Minus the signal, if one killed the block. */
      status: number;
      cpuMs: number;
      peakMemoryBytes: number;
      limit: "timeout" | "memory" | "processes" | "disk" | null;
    };

export interface FileLimits {
  files: number;
  file_bytes: number;
  total_bytes: number;
  /** Asks for this one file, from anywhere in the sandbox, in place of the working folder's changes. */
  only?: string;
  /** For another sandbox: folders and links too, and either everything or the changes and removals. */
  transfer?: "all" | "changes";
  /** Also names the placed files that are gone. They come first, and do not count as files. */
  removals?: boolean;
  /** Files that hold one of these are left out. */
  secrets?: string[];
}

export interface Collection {
  leftOut: LeftOutFiles;
  unwritable?: { path: string; reason: string };
}

/** What a sandbox needs of its template. */
export interface SandboxHost {
  watchMemory(onExceeded: () => void): MemoryWatch;
  isAlive(): boolean;
  kill(): void;
  release(): void;
}

const SIGKILL = 9;
/** How long the supervisor gets to end a job and so save its files, before the whole sandbox is killed. */
const STOP_GRACE_MS = 3000;
const INTERRUPT_GRACE_MS = 1000;
const MAX_PLACED_FILES = 2000;
const COLLECT_SILENCE_MS = 30_000;

/** One job's sandbox. Orders are carried out in turn, so they can be sent ahead of the answers. */
export class Sandbox implements Disposable {
  readonly #frames: FrameSocket<SupervisorMessage>;
  readonly #host: SandboxHost;
  readonly #memory: MemoryWatch;
  readonly #stopTimers: NodeJS.Timeout[] = [];
  #tunnels: Tunnels | undefined;
  #hasKernel = false;
  #hasAskedForFiles = false;

  constructor(frames: FrameSocket<SupervisorMessage>, host: SandboxHost) {
    this.#frames = frames;
    this.#host = host;
    this.#memory = host.watchMemory(() => this.#stop("everything"));
  }

  get isAlive(): boolean {
    return !this.#frames.isClosed;
  }

  /** Whether a container's Python variables are there. */
  get hasKernel(): boolean {
    return this.#hasKernel && this.isAlive;
  }

  /** Below the pool's limit, if the job asks for that. */
  limitMemory(bytes: number | undefined): void {
    if (bytes) this.#memory.lowerLimit(bytes);
  }

  /** A failure is reported by the next `run` or `collect`. */
  write(path: string, content: Buffer, options: WriteOptions = {}, append = false): void {
    const { returned = false, executable = false, kind, target } = options;
    this.#frames.send({ type: "write", path, append, returned, executable, kind, target }, content);
  }

  async writeStream(
    path: string,
    content: AsyncIterable<Buffer> | Buffer[],
    options: WriteOptions = {},
  ): Promise<void> {
    this.write(path, Buffer.alloc(0), options);
    for await (const chunk of content) {
      this.write(path, chunk, options, true);
      await this.#frames.drained();
    }
  }

  run(command: Command): Promise<Ending> {
    const running = this.#run(command);
    return tracing?.current ? traceRun(tracing, command.program, running) : running;
  }

  async #run(command: Command): Promise<Ending> {
    const { timeoutMs, signal, onOutput, onShown, network } = command;
    if (signal?.aborted) return { kind: "ended", status: -SIGKILL, cpuMs: 0, peakMemoryBytes: 0, limit: null };
    this.#frames.send(toOrder(command), Buffer.from(command.stdin));
    let hasTimedOut = false;
    const stop = (): void => this.#stop("interrupt");
    using _deadline = setTimeout(() => {
      hasTimedOut = true;
      stop();
    }, timeoutMs);
    signal?.addEventListener("abort", stop);
    let frame = await this.#frames.receive();
    for (; frame; frame = await this.#frames.receive()) {
      if (frame.type === "output") onOutput(frame.body, frame.is_stderr);
      else if (frame.type === "shown") onShown?.(frame.body);
      else if (frame.type === "connect" || frame.type === "tunnel") {
        this.#tunnels ??= new Tunnels((message, body) => this.#frames.send(message, body));
        this.#tunnels.take(frame, network);
      } else break;
    }
    signal?.removeEventListener("abort", stop);
    this.#clearStopTimers();

    if (frame?.type === "unwritable") return { kind: "unwritable", path: frame.path, reason: frame.reason };
    const ended = frame?.type === "ended" ? frame : undefined;
    this.#hasKernel = ended?.has_kernel ?? false;
    if (!ended) this.destroy();
    if (!ended && !this.#host.isAlive()) throw new Error("the sandbox's template has died");
    const status = ended?.status ?? -SIGKILL;
    const isOutOfMemory = status !== 0 && this.#memory.wasExceeded();
    return {
      kind: "ended",
      status,
      cpuMs: ended?.cpu_ms ?? 0,
      peakMemoryBytes: ended?.peak_memory_bytes ?? 0,
      limit: hasTimedOut ? "timeout" : isOutOfMemory ? "memory" : (ended?.limit ?? null),
    };
  }

  /** Sent right behind the last block, this saves a round trip. It halts the job's background processes. */
  askForFiles(limits: FileLimits): void {
    if (!this.#hasAskedForFiles) this.#frames.send({ type: "collect", limits });
    this.#hasAskedForFiles = true;
  }

  /**
   * Hands over each file that the job made or changed. `onFile` must read the content to its end before it resolves.
   * Gives undefined if the sandbox died first, or broke the limits.
   */
  async collect(
    limits: FileLimits,
    onFile: (entry: FileEntry, content: AsyncIterable<Buffer>) => Promise<void>,
  ): Promise<Collection | undefined> {
    this.askForFiles(limits);
    this.#hasAskedForFiles = false;
    const next = async (): Promise<Frame<SupervisorMessage> | undefined> => {
      using _silence = setTimeout(() => this.destroy(), COLLECT_SILENCE_MS);
      return await this.#frames.receive();
    };
    let frame = await next();
    const unwritable = frame?.type === "unwritable" ? frame : undefined;
    if (unwritable) frame = await next();
    let totalBytes = 0;
    async function* content(): AsyncGenerator<Buffer> {
      let bytes = 0;
      for (frame = await next(); frame?.type === "content"; frame = await next()) {
        bytes += frame.body.length;
        totalBytes += frame.body.length;
        if (bytes > limits.file_bytes || totalBytes > limits.total_bytes) return;
        yield frame.body;
      }
    }
    const mostEntries = limits.files + (limits.removals ? MAX_PLACED_FILES : 0);
    for (let files = 0, entries = 0; frame?.type === "file" && entries < mostEntries; entries++) {
      if (frame.kind !== "removed" && ++files > limits.files) break;
      await onFile(frame, content());
    }
    return frame?.type === "collected" ? { leftOut: frame.left_out, ...(unwritable && { unwritable }) } : undefined;
  }

  /** Only a container's kernel is interrupted, and then killed if it goes on. Any other block is killed at once. */
  #stop(how: "interrupt" | "everything"): void {
    this.#frames.send({ type: "stop", how });
    if (this.#stopTimers.length > 0) return;
    this.#stopTimers.push(
      setTimeout(() => this.#frames.send({ type: "stop", how: "block" }), INTERRUPT_GRACE_MS),
      setTimeout(() => this.destroy(), STOP_GRACE_MS),
    );
  }

  #clearStopTimers(): void {
    for (const timer of this.#stopTimers.splice(0)) clearTimeout(timer);
  }

  destroy(): void {
    this.#frames.close();
    this.#host.kill();
  }

  [Symbol.dispose](): void {
    this.#clearStopTimers();
    this.#tunnels?.[Symbol.dispose]();
    this.#memory[Symbol.dispose]();
    this.destroy();
    this.#host.release();
  }
}
