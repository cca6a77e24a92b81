import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, openSync, renameSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { ToolyardError } from "@toolyard/errors";
import type { Logger } from "@toolyard/logging";
import { isListening } from "./ports.ts";
import type { Recipe } from "./recipe.ts";

/** MongoDB replays its journal after a crash, which takes long on a slow disk. */
const START_TIMEOUT_MS = 120_000;
const STOP_TIMEOUT_MS = 20_000;
const POLL_MS = 25;
const FIRST_RESTART_MS = 250;
const SLOWEST_RESTART_MS = 10_000;
/** The time from one probe to the next, and the time that each may take. */
const PROBE_MS = 4000;
/** A server that is only busy passes one of so many probes in a row. */
const FAILED_PROBES_OF_A_HANG = 4;

/** A server that runs as a child of this process and never outlives it. Its port stays the same across restarts. */
export class LocalServer implements AsyncDisposable {
  readonly port: number;
  readonly #recipe: Recipe;
  readonly #logFile: string;
  #child: ChildProcess | undefined;
  #disposed = false;

  constructor(recipe: Recipe, port: number, logFile: string) {
    this.#recipe = recipe;
    this.port = port;
    this.#logFile = logFile;
  }

  get name(): string {
    return this.#recipe.name;
  }

  get settings(): Record<string, string> {
    return this.#recipe.settings;
  }

  settingsFor(service: string): Record<string, string> {
    return this.#recipe.settingsFor?.(service) ?? {};
  }

  /** Undefined while the server is not running. */
  get pid(): number | undefined {
    return this.#child?.pid;
  }

  /** Resolves once the server takes requests. It may be called again after `stop`. */
  async start(): Promise<void> {
    const { program, args, env } = await this.#recipe.command();
    if (this.#disposed) return;
    // The previous run's log says why it ended.
    if (existsSync(this.#logFile)) renameSync(this.#logFile, `${this.#logFile}.1`);
    const output = openSync(this.#logFile, "w", 0o600);
    this.#child = spawn("setpriv", ["--pdeathsig", "KILL", program, ...args], {
      env: { PATH: process.env.PATH, ...env },
      stdio: ["ignore", output, output],
      // Out of reach of the terminal's Ctrl-C, since the services need their servers until they have stopped.
      detached: true,
    }).once("exit", () => {
      this.#child = undefined;
    });
    closeSync(output);
    try {
      await once(this.#child, "spawn");
      await this.#untilReady();
    } catch (cause) {
      await this.stop();
      const message = `${this.name} did not start: ${(cause as Error).message}. Its log is ${this.#logFile}`;
      throw new ToolyardError("unavailable", message, { cause });
    }
  }

  async #untilReady(): Promise<void> {
    const deadline = performance.now() + START_TIMEOUT_MS;
    while (!((await isListening(this.port)) && ((await this.#recipe.isReady?.()) ?? true))) {
      if (!this.#child) throw new Error("it exited");
      if (performance.now() > deadline) throw new Error(`it was not ready within ${START_TIMEOUT_MS / 1000} s`);
      await sleep(POLL_MS);
    }
  }

  /** From now until it is disposed, starts the server again whenever it ends or hangs. */
  async keepRunning(log: Logger): Promise<void> {
    const server = this.name;
    let pauseMs = FIRST_RESTART_MS;
    while (!this.#disposed) {
      const [code, signal] = this.#child ? await this.#untilExit(this.#child, log) : [];
      if (this.#disposed) return;
      log.error({ server, code, signal }, `${server} is down; starting it again`);
      await sleep(pauseMs);
      try {
        await this.start();
        if (this.#child) log.warn({ server }, `${server} is running again`);
        pauseMs = FIRST_RESTART_MS;
      } catch (error) {
        log.error({ server }, (error as Error).message);
        pauseMs = Math.min(2 * pauseMs, SLOWEST_RESTART_MS);
      }
    }
  }

  /** Kills the process if it hangs. Every server is made to survive a crash, and one that hangs would ignore SIGTERM. */
  async #untilExit(child: ChildProcess, log: Logger): Promise<unknown[]> {
    let failedProbes = 0;
    const probe = async (): Promise<void> => {
      const isAlive = this.#recipe.isAlive ?? this.#recipe.isReady;
      // Counted ahead, since a probe of a server that hangs may never end.
      if (failedProbes++ < FAILED_PROBES_OF_A_HANG) {
        if (await (isAlive?.().catch(() => false) ?? true)) failedProbes = 0;
      } else if (!this.#disposed && child.kill("SIGKILL")) {
        log.error({ server: this.name }, `${this.name} hangs or cannot write; killing it`);
      }
    };
    using _probing = setInterval(probe, PROBE_MS);
    return await once(child, "exit");
  }

  /** Resolves once the process is gone. */
  async stop(signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
    const child = this.#child;
    if (!child?.kill(signal)) return;
    // A process that was stopped would not act on the signal.
    child.kill("SIGCONT");
    const lastResort = setTimeout(() => child.kill("SIGKILL"), STOP_TIMEOUT_MS);
    await once(child, "exit");
    clearTimeout(lastResort);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#disposed = true;
    await this.stop();
  }
}
