import { isJson } from "@toolyard/exact-json";
import { type ProducedFile, type RichResult, richResultSchema } from "@toolyard/jobs";
import { formatBytes } from "@toolyard/settings";
import { z } from "zod";
import type { Secrets } from "../output/masking.ts";
import { type Budget, MAX_SHOWN_BYTES, MAX_SHOWN_RESULTS } from "./budget.ts";

const LEFT_OUT = `Some results are left out: the limit for all is ${formatBytes(MAX_SHOWN_BYTES)}, or ${MAX_SHOWN_RESULTS} results.`;

/** What a job's code has shown. The code itself could have written the entries, so one that is not valid is dropped. */
export class Shown {
  readonly #budget: Budget;
  readonly #chunks: Buffer[] = [];
  #isCut = false;

  constructor(budget: Budget) {
    this.#budget = budget;
  }

  add(chunk: Buffer): void {
    const kept = chunk.subarray(0, this.#budget.shownBytes);
    this.#budget.shownBytes -= kept.length;
    this.#isCut ||= kept.length < chunk.length;
    if (kept.length > 0) this.#chunks.push(kept);
  }

  read(files: ProducedFile[], secrets: Secrets | undefined): { results?: RichResult[]; note?: string | undefined } {
    if (this.#chunks.length === 0 && !this.#isCut) return {};
    const written = Buffer.concat(this.#chunks).toString().trimEnd();
    const lines = written ? written.split("\n", this.#budget.shownResults + 1) : [];
    const dropped = lines.splice(this.#budget.shownResults);
    this.#budget.shownResults -= lines.length;
    const ids = new Map(files.map(({ name, id }) => [name, id]));
    const results = lines
      .filter(isJson)
      .map((line) => JSON.parse(secrets?.maskJson(line) ?? line))
      // Unlike parsing, this stops at the first fault, and does not describe a million of them.
      .filter((entry) => z.validate(richResultSchema, entry))
      .map((entry) => richResultSchema.parse(entry))
      .map((result) => (result.type === "image" ? { ...result, file_id: ids.get(result.filename) ?? null } : result));
    return { results, note: this.#isCut || dropped.length > 0 ? LEFT_OUT : undefined };
  }
}
