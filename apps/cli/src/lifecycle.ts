import { setTimeout } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { ToolyardError } from "@toolyard/errors";
import type { Logger } from "@toolyard/logging";
import { returnUnusedMemory } from "./garbage.ts";

export const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** One Ctrl-C arrives several times: from the terminal, and again from npm and the launcher. */
export const ECHO_MS = 3000;

/** What a service may take to stop, beyond the time for which it lets its work finish. */
const STOP_ALLOWANCE_SECONDS = 30;

let hasStarted = false;
let isStopping = false;

/** From the end of the start to the first stop signal, which comes before anything drains. */
export function isReady(): boolean {
  return hasStarted && !isStopping;
}

/**
 * Runs a command until a signal comes, which may be while it is still starting. What the command has put in
 * `resources` is then released in reverse, as it is after a failed start, and the process ends.
 */
export async function runUntilStopped(start: (resources: AsyncDisposableStack) => Promise<void>): Promise<never> {
  // Most of a service's functions run once for each job, and would stay interpreted for the first 500.
  setFlagsFromString("--invocation-count-for-maglev=30");
  // V8 would let the heap grow to four times what is in use before it collected, which large requests make too much.
  setFlagsFromString("--heap-growing-percent=50");
  // A closed terminal or pipe must not cut the clean-up short.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

  const stopped = stopSignal();
  const resources = new AsyncDisposableStack();
  resources.use(returnUnusedMemory());
  const running = start(resources).then(() => {
    hasStarted = true;
    return stopped;
  });
  await Promise.race([stopped, running]).catch(report);
  await resources.disposeAsync().catch(report);
  process.exit();
}

/** Stops a service, but does not wait for ever on one whose server does not answer. Its jobs come again. */
export async function stopInTime(service: AsyncDisposable, settings: object, log: Logger): Promise<void> {
  const [, drainSeconds = 0] = Object.entries(settings).find(([name]) => name.endsWith("_DRAIN_SECONDS")) ?? [];
  const seconds = drainSeconds + STOP_ALLOWANCE_SECONDS;
  const isLate = await Promise.race([service[Symbol.asyncDispose](), setTimeout(seconds * 1000, true)]);
  if (!isLate) return;
  log.error(`did not stop within ${seconds} s; leaving it`);
  process.exitCode = 1;
}

/** Runs a command that ends by itself. A signal aborts it, and it still cleans up. */
export async function runToEnd(command: (signal: AbortSignal) => Promise<void>): Promise<void> {
  const stopping = new AbortController();
  for (const signal of STOP_SIGNALS) process.on(signal, () => stopping.abort());
  await command(stopping.signal).catch(report);
}

function stopSignal(): Promise<void> {
  return new Promise((resolve) => {
    let firstAt: number | undefined;
    const onSignal = (): void => {
      isStopping = true;
      if (firstAt === undefined) console.log("Stopping, once running jobs have had some seconds to finish.");
      firstAt ??= performance.now();
      resolve();
      if (performance.now() - firstAt < ECHO_MS) return;
      console.error("toolyard: Stopped at once, without waiting for running work.");
      process.exit(1);
    };
    for (const signal of STOP_SIGNALS) process.on(signal, onSignal);
  });
}

function report(error: unknown): void {
  // Only a fault of Toolyard's own is worth a stack trace.
  console.error("toolyard:", error instanceof ToolyardError ? error.message : error);
  process.exitCode = 1;
}
