import { MiB } from "@toolyard/settings";
import type { ExecutionSettings } from "../settings.ts";

export const MAX_SHOWN_BYTES = 4 * MiB;
export const MAX_SHOWN_RESULTS = 10_000;

/** What is left of the limits on what a job returns. All of its blocks and cases draw on one budget. */
export interface Budget {
  files: number;
  fileBytes: number;
  shownBytes: number;
  shownResults: number;
}

export function newBudget(settings: ExecutionSettings): Budget {
  return {
    files: settings.TOOLYARD_MAX_RETURNED_FILES,
    // Sparse files and hard links can add up to more than the folder holds.
    fileBytes: settings.TOOLYARD_JOB_FOLDER_BYTES,
    shownBytes: MAX_SHOWN_BYTES,
    shownResults: MAX_SHOWN_RESULTS,
  };
}
