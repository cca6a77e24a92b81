import type { Logger } from "@toolyard/logging";
import { objectKeys, type Store } from "@toolyard/store";
import type { Audit } from "./audit/audit.ts";
import type { FileIndex } from "./files/file-index.ts";
import type { History } from "./history/history.ts";
import type { FinishedJob, Recorder } from "./history/result-feed.ts";

interface Dependencies {
  history: History;
  files: FileIndex;
  audit: Audit;
  store: Store;
  log: Logger;
}

/** Puts results on disk, with everything that they name. */
export function createRecorder({ history, files, audit, store, log }: Dependencies): Recorder {
  // The history must go on while the store is away.
  const warn = (err: unknown): void => log.warn({ err }, "the object store failed while results were recorded");
  return async (finished) => {
    if (finished.some(namesObjects)) await store.flush().catch(warn);
    await Promise.all([files.addProduced(finished), history.addFinished(finished), audit.recordRuns(finished)]);
    const storedJobs = finished.flatMap(({ workspace, storedJob }) =>
      storedJob ? objectKeys.job(workspace, storedJob) : [],
    );
    if (storedJobs.length > 0) await store.removeAll(storedJobs).catch(warn);
  };
}

function namesObjects({ result }: FinishedJob): boolean {
  return result.files.length > 0 || !(result.transcript || result.is_private);
}
