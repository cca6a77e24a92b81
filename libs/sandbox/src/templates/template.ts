import type { Socket } from "node:net";
import { MiB } from "@toolyard/settings";
import type { MemoryGuard } from "../memory/memory-guard.ts";
import { CGROUPS, ENVIRONMENTS } from "../policy.ts";
import { FrameSocket } from "../protocol/frames.ts";
import { type Answer, answerSchema, type Order } from "../protocol/messages.ts";
import { Sandbox } from "../sandbox/sandbox.ts";
import type { Demand } from "./demand.ts";
import { startTemplateProcess, type TemplateOptions, type TemplateProcess } from "./template-process.ts";

interface Spare {
  id: number;
  frames: FrameSocket<Answer, Order>;
  isGone: boolean;
}

const SPARES = 3;
/** Roughly, with its share of bubblewrap. */
const SPARE_BYTES = 5 * MiB;
/** A fork would compete with the job that has just started, so it waits for a short job to finish. */
const REFILL_DELAY_MS = 20;
const FORK_TIMEOUT_MS = 60_000;

/** A template and its spares: sandboxes that are forked and confined ahead of demand. */
export class Template implements AsyncDisposable {
  lastUsedAt = performance.now();
  readonly #process: TemplateProcess;
  readonly #memory: MemoryGuard;
  readonly #demand: Demand;
  readonly #onOpen: ((hadSpare: boolean) => void) | undefined;
  /** By id, from the order to fork until the template reports the sandbox gone. Undefined until it has connected. */
  readonly #forks = new Map<number, Spare | undefined>();
  readonly #spares: Spare[] = [];
  readonly #waiting: PromiseWithResolvers<Spare>[] = [];
  /** By id, those who wait for a fork that was made to their order. */
  readonly #ordered = new Map<number, PromiseWithResolvers<Spare>>();
  #forking = 0;
  #takers = 0;
  #isRetired = false;
  readonly #ended = Promise.withResolvers<void>();
  #disposal: PromiseLike<void> | undefined;
  #refillTimer: NodeJS.Timeout | undefined;

  private constructor(process: TemplateProcess, { memory, demand, config }: TemplateOptions) {
    this.#process = process;
    this.#memory = memory;
    this.#demand = demand;
    this.#onOpen = config.onOpen;
    process.onSpare((socket) => void this.#admit(socket));
    void this.#followReports();
  }

  /** Fails if a sandbox cannot be made, or if the imports printed something, which a job would have to show. */
  static async start(options: TemplateOptions): Promise<Template> {
    const template = new Template(await startTemplateProcess(options), options);
    try {
      template.#spares.push(await template.#awaitSpare());
      if (template.#process.printed()) throw new Error(template.#process.printed());
      return template;
    } catch (error) {
      await template[Symbol.asyncDispose]();
      throw new Error(template.#process.printed() || (error as Error).message);
    }
  }

  get modules(): ReadonlySet<string> {
    return this.#process.modules;
  }

  get soughtNames(): ReadonlySet<string> {
    return this.#process.soughtNames;
  }

  /** With its spares. */
  get residentBytes(): number {
    return this.#process.residentBytes + SPARES * SPARE_BYTES;
  }

  /** Whether it still makes sandboxes. */
  get isAlive(): boolean {
    return !this.#process.control.isClosed && !this.#isRetired;
  }

  get isAwaited(): boolean {
    return this.#waiting.length + this.#ordered.size > 0;
  }

  /** Resolves when its processes are gone, and with them its lease on an environment. */
  get ended(): Promise<void> {
    return this.#ended.promise;
  }

  get isIdle(): boolean {
    return this.#takers === 0;
  }

  take(memoryBytes: number | undefined): Promise<Sandbox> {
    this.#onOpen?.(this.#spares.length > 0);
    this.#refillTimer ??= setTimeout(() => this.#refill(), REFILL_DELAY_MS);
    return this.#handOut(memoryBytes, () => this.#spares.shift() ?? this.#awaitSpare());
  }

  /** A sandbox that also has these packages from the cache of environments. It takes over the lease on them. */
  takeWith(memoryBytes: number | undefined, ownPackages: string, lease: Disposable): Promise<Sandbox> {
    this.#onOpen?.(false);
    // Only a new fork can still mount them.
    return this.#handOut(
      memoryBytes,
      () => this.#await((waiter) => this.#ordered.set(this.#fork(ownPackages), waiter)),
      lease,
    );
  }

  async #handOut(
    memoryBytes: number | undefined,
    obtain: () => Spare | Promise<Spare>,
    lease?: Disposable,
  ): Promise<Sandbox> {
    this.lastUsedAt = performance.now();
    using pending = new DisposableStack();
    pending.use(lease);
    pending.use(this.#demand.claim());
    this.#takers++;
    pending.defer(() => {
      if (--this.#takers === 0 && this.#isRetired) void this[Symbol.asyncDispose]();
    });
    const spare = await obtain();
    const held = pending.move();
    return new Sandbox(spare.frames, {
      watchMemory: (onExceeded) => this.#memory.watch(spare.id, memoryBytes, onExceeded),
      isLauncherAlive: () => !this.#process.control.isClosed,
      // Once it is gone, its id may be another sandbox's.
      kill: () => void (spare.isGone || this.#process.control.send({ type: "kill", id: spare.id })),
      release: () => {
        held.dispose();
        this.#refill();
      },
    });
  }

  /** Frees what it can at once. The sandboxes that are in use live on, and the rest goes with the last of them. */
  retire(): void {
    if (!this.#isRetired) this.#process.control.send({ type: "retire", id: 0 });
    this.#isRetired = true;
    for (const spare of this.#spares.splice(0)) spare.frames.close();
    if (this.isIdle) void this[Symbol.asyncDispose]();
  }

  #awaitSpare(): Promise<Spare> {
    return this.#await((waiter) => {
      this.#waiting.push(waiter);
      this.#refill();
    });
  }

  async #await(order: (waiter: PromiseWithResolvers<Spare>) => void): Promise<Spare> {
    if (!this.isAlive) throw new Error("the template has died");
    const waiter = Promise.withResolvers<Spare>();
    using _stuck = setTimeout(() => void this[Symbol.asyncDispose](), FORK_TIMEOUT_MS);
    order(waiter);
    return await waiter.promise;
  }

  #refill(): void {
    clearTimeout(this.#refillTimer);
    this.#refillTimer = undefined;
    try {
      const wanted = Math.max(SPARES, this.#waiting.length);
      for (; this.isAlive && this.#spares.length + this.#forking < wanted; this.#forking++) this.#fork();
    } catch (error) {
      this.#failWaiting(error as Error);
    }
  }

  #fork(ownPackages?: string): number {
    let id = 0;
    while (this.#forks.has(id)) id++;
    const cgroupFile = this.#memory.prepare(id);
    this.#forks.set(id, undefined);
    this.#process.control.send({
      type: "fork",
      id,
      cgroup_file: cgroupFile ? `${CGROUPS}/${cgroupFile}` : null,
      own_packages: ownPackages ? `${ENVIRONMENTS}/${ownPackages}` : null,
      // Taking page faults in advance shortens a job but costs CPU, which a busy executor lacks.
      has_time: !ownPackages && this.#waiting.length === 0 && this.#demand.leavesACoreFree,
    });
    return id;
  }

  async #admit(socket: Socket): Promise<void> {
    const frames = new FrameSocket<Answer, Order>(socket, answerSchema);
    const ready = await frames.receive();
    if (ready?.type !== "ready" || !this.#forks.has(ready.id) || this.#forks.get(ready.id)) return frames.close();
    const spare = { id: ready.id, frames, isGone: false };
    this.#forks.set(spare.id, spare);
    const waiter = this.#settleFork(spare.id) ?? this.#waiting.shift();
    if (waiter) waiter.resolve(spare);
    else if (this.#isRetired) frames.close();
    else this.#spares.push(spare);
  }

  /** A fork has come, or failed. Gives the one who ordered it, unless it was to be a spare. */
  #settleFork(id: number): PromiseWithResolvers<Spare> | undefined {
    const waiter = this.#ordered.get(id);
    if (!this.#ordered.delete(id)) this.#forking--;
    return waiter;
  }

  async #followReports(): Promise<void> {
    const { control } = this.#process;
    for (let report = await control.receive(); report; report = await control.receive()) {
      if (report.type === "retired") this.retire();
      if (report.type !== "gone") continue;
      const spare = this.#forks.get(report.id);
      if (!this.#forks.delete(report.id)) continue;
      if (spare) {
        spare.isGone = true;
        if (this.#spares.includes(spare)) this.#spares.splice(this.#spares.indexOf(spare), 1);
      } else {
        // No new fork is ordered here, or a lasting fault would spin.
        const error = new Error(report.error ?? `a sandbox could not be made: ${this.#process.printed()}`);
        const waiter = this.#settleFork(report.id);
        if (waiter) waiter.reject(error);
        else this.#failWaiting(error);
      }
    }
    await this[Symbol.asyncDispose]();
  }

  #failWaiting(error: Error): void {
    for (const waiter of this.#waiting.splice(0)) waiter.reject(error);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    clearTimeout(this.#refillTimer);
    this.#process.control.close();
    this.#waiting.push(...this.#ordered.values());
    this.#failWaiting(new Error("the template has died"));
    for (const spare of this.#spares.splice(0)) spare.frames.close();
    this.#disposal ??= this.#process[Symbol.asyncDispose]().then(this.#ended.resolve);
    await this.#disposal;
  }
}
