import { isJson } from "@toolyard/exact-json";
import { type ProducedFile, type RichResult, richResultSchema } from "@toolyard/jobs";
import { formatBytes, MiB } from "@toolyard/settings";
import type { Secrets } from "../tools/masking.ts";

const MAX_BYTES = 4 * MiB;

/** What a job's code has shown. The code itself could have written the entries, so one that is not valid is dropped. */
export class Shown {
  readonly #chunks: Buffer[] = [];
  #bytes = 0;

  add(chunk: Buffer): void {
    if (this.#bytes < MAX_BYTES) this.#chunks.push(chunk.subarray(0, MAX_BYTES - this.#bytes));
    this.#bytes += chunk.length;
  }

  get note(): string | undefined {
    return this.#bytes > MAX_BYTES
      ? `Some results are left out: the limit for all is ${formatBytes(MAX_BYTES)}.`
      : undefined;
  }

  read(files: ProducedFile[], secrets: Secrets | undefined): RichResult[] | undefined {
    if (this.#bytes === 0) return undefined;
    const ids = new Map(files.map(({ name, id }) => [name, id]));
    const lines = Buffer.concat(this.#chunks).toString().split("\n").filter(isJson);
    return lines
      .flatMap((line) => richResultSchema.safeParse(JSON.parse(secrets?.maskJson(line) ?? line)).data ?? [])
      .map((result) => (result.type === "image" ? { ...result, file_id: ids.get(result.filename) ?? null } : result));
  }
}
