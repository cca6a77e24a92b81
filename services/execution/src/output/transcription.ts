import type { Job, Transcript } from "@toolyard/jobs";
import type { Secrets } from "./masking.ts";
import { Output } from "./output.ts";

export type Written = Pick<Transcript, "output" | "stdout" | "stderr">;

/** What a run writes: all of it together, with Toolyard's notes, and if the job asks, each stream exactly as well. */
export class Transcription {
  readonly #together: Output;
  readonly #apart: [stdout: Output, stderr: Output] | undefined;

  constructor(
    limitBytes: number,
    { separate_streams }: Pick<Job, "separate_streams">,
    onText: (text: string) => void = () => {},
  ) {
    this.#together = new Output(limitBytes, onText);
    this.#apart = separate_streams ? [new Output(limitBytes, () => {}), new Output(limitBytes, () => {})] : undefined;
  }

  get separatesStreams(): boolean {
    return this.#apart !== undefined;
  }

  get isPastLimit(): boolean {
    return this.#together.isPastLimit;
  }

  get keptBytes(): number {
    return this.#together.keptBytes;
  }

  hide(secrets: Secrets): void {
    for (const output of [this.#together, ...(this.#apart ?? [])]) output.hide(secrets);
  }

  write(bytes: Buffer, isStderr = false): void {
    this.#together.write(bytes);
    this.#apart?.[isStderr ? 1 : 0].write(bytes);
  }

  note(text: string): void {
    this.#together.note(text);
  }

  finish(): Written {
    const [stdout, stderr] = this.#apart?.map((output) => output.finish()) ?? [];
    return { output: this.#together.finish(), stdout, stderr };
  }
}
