import { constants } from "node:os";
import type { Duplex, Readable, Writable } from "node:stream";
import type { Frame } from "../protocol/frames.ts";
import type { Link } from "../protocol/link.ts";
import type { Answer, TerminalSize } from "../protocol/messages.ts";

export type Ending =
  | { kind: "not_started"; reason: string }
  | {
      kind: "ended";
      /** Minus the signal, if one killed the process. */
      status: number;
      /** What all of the sandbox's processes have used while this one ran. */
      cpuMs: number;
      peakMemoryBytes: number;
      limit: "timeout" | "memory" | "processes" | "disk" | null;
    };

export interface ProcessOptions {
  /** After this long it is stopped, and its ending says so. */
  timeoutMs?: number | undefined;
  /** Aborting stops it. */
  signal?: AbortSignal | undefined;
}

/** What a process needs of its sandbox. */
export interface ProcessHost {
  link: Link;
  wasOutOfMemory(): boolean;
  isLauncherAlive(): boolean;
}

/** A kernel gets this long to end its script after a KeyboardInterrupt, which keeps its variables. */
const INTERRUPT_GRACE_MS = 1000;
/** The supervisor gets this long to report a killed process, before the whole sandbox is killed from outside. */
const KILL_GRACE_MS = 3000;
const KILLED = {
  kind: "ended",
  status: -constants.signals.SIGKILL,
  cpuMs: 0,
  peakMemoryBytes: 0,
  limit: null,
} as const;

export class Process {
  readonly id: number;
  /** Rejects only if the sandbox has died for a reason that is not its own. */
  readonly ended: Promise<Ending>;
  readonly #host: ProcessHost;
  readonly #isInKernel: boolean;
  readonly #timers: NodeJS.Timeout[] = [];
  #state: "running" | "stopping" | "ended" = "running";
  #hasTimedOut = false;

  /** `start` sends the order, unless the signal is aborted already. */
  constructor(
    host: ProcessHost,
    {
      timeoutMs,
      signal,
      isInKernel = false,
      onShown,
    }: ProcessOptions & { isInKernel?: boolean; onShown?: ((bytes: Buffer) => void) | undefined },
    start: (id: number) => void,
  ) {
    const { link } = host;
    const { promise, resolve, reject } = Promise.withResolvers<Ending>();
    this.id = link.newId();
    this.ended = promise;
    this.#host = host;
    this.#isInKernel = isInKernel;
    // A caller who only uses the process's streams need not wait for its end.
    promise.catch(() => {});
    if (signal?.aborted) {
      this.#state = "ended";
      resolve(KILLED);
      return;
    }
    const stop = (): void => this.stop();
    signal?.addEventListener("abort", stop);
    if (timeoutMs !== undefined) this.#timers.push(setTimeout(() => this.#timeOut(), timeoutMs));
    link.listen(this.id, (answer) => {
      if (answer?.type === "shown") return onShown?.(answer.body);
      this.#state = "ended";
      link.forget(this.id);
      signal?.removeEventListener("abort", stop);
      for (const timer of this.#timers) clearTimeout(timer);
      Promise.try(() => this.#ending(answer)).then(resolve, reject);
    });
    start(this.id);
  }

  /** Reaches the process's group, or every process of the sandbox if it has no group of its own. */
  signal(name: NodeJS.Signals): void {
    if (this.#state !== "ended") this.#host.link.send({ type: "signal", id: this.id, signal: constants.signals[name] });
  }

  /** Makes it end, whatever it does. */
  stop(): void {
    if (this.#state !== "running") return;
    this.#state = "stopping";
    this.signal(this.#isInKernel ? "SIGINT" : "SIGKILL");
    this.#timers.push(
      setTimeout(() => this.signal("SIGKILL"), INTERRUPT_GRACE_MS),
      setTimeout(() => this.#host.link.destroy(), KILL_GRACE_MS),
    );
  }

  #timeOut(): void {
    this.#hasTimedOut = true;
    this.stop();
  }

  #ending(answer: Frame<Answer> | undefined): Ending {
    if (answer?.type === "failed") return { kind: "not_started", reason: answer.reason };
    const ended = answer?.type === "ended" ? answer : undefined;
    if (!ended) this.#host.link.destroy();
    if (!ended && !this.#host.isLauncherAlive()) throw new Error("the sandbox's launcher has died");
    const status = ended?.status ?? KILLED.status;
    const isOutOfMemory = status !== 0 && this.#host.wasOutOfMemory();
    return {
      kind: "ended",
      status,
      cpuMs: ended?.cpu_ms ?? 0,
      peakMemoryBytes: ended?.peak_memory_bytes ?? 0,
      limit: this.#hasTimedOut ? "timeout" : isOutOfMemory ? "memory" : (ended?.limit ?? null),
    };
  }
}

/** A process with streams of its own. They hold it up when they are not read, as pipes do. */
export type LiveProcess = Process & {
  stdin: Writable;
  /** On a terminal, the screen. */
  stdout: Readable;
  /** On a terminal, it ends at once. */
  stderr: Readable;
  resize(size: TerminalSize): void;
};

export function withStreams(process: Process, link: Link, main: Duplex, stderr: Readable): LiveProcess {
  // The guest holds the input open until it is ended. A stream whose process never started has no other end.
  void process.ended.then(
    ({ kind }) => {
      main.end();
      if (kind === "not_started") for (const stream of [main, stderr]) stream.destroy();
    },
    () => {},
  );
  const resize = (size: TerminalSize): void => link.send({ type: "resize", id: process.id, size });
  return Object.assign(process, { stdin: main, stdout: main, stderr, resize });
}
