import type { Logger } from "@toolyard/logging";

/** Runs a task now, and again after each pause, until the result is disposed. A run that fails is logged. */
export function repeat(pauseMs: number, log: Logger, failure: string, task: () => Promise<void>): AsyncDisposable {
  let timer: NodeJS.Timeout | undefined;
  let running: Promise<void>;
  function run(): void {
    running = task()
      // The error itself is not logged, since a failed write carries its documents.
      .catch((error: unknown) => log.warn({ problem: String(error) }, failure))
      .then(() => {
        timer = setTimeout(run, pauseMs);
      });
  }
  run();
  return {
    async [Symbol.asyncDispose]() {
      await running;
      clearTimeout(timer);
    },
  };
}
