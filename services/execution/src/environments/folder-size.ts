import { execFile } from "node:child_process";

const LOOK_EVERY_MS = 1000;

/** Aborts its signal once the folder has grown past this size. */
export function watchFolderSize(folder: string, maxBytes: number): Disposable & { signal: AbortSignal } {
  const outgrown = new AbortController();
  // du fails if a file goes while it counts, but still prints the sum.
  const timer: NodeJS.Timeout = setTimeout(() => {
    execFile("du", ["--summarize", "--bytes", folder], (_, printed) => {
      if (Number.parseInt(printed, 10) > maxBytes) outgrown.abort();
      else timer.refresh();
    });
  }, LOOK_EVERY_MS);
  return { signal: outgrown.signal, [Symbol.dispose]: () => clearTimeout(timer) };
}
