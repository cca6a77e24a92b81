import { writeFileSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { parseArgs } from "node:util";

export interface Options {
  /** Whether the command line's regular expression picks a section or a workload. */
  picks(name: string): boolean;
  /** Shortens every measurement, to show that the harness works. Its figures mean little. */
  quick: boolean;
  json?: string;
  svg?: string;
}

export function parseOptions(): Options {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { quick: { type: "boolean", default: false }, json: { type: "string" }, svg: { type: "string" } },
  });
  const pattern = new RegExp(positionals[0] ?? "", "i");
  return { ...values, picks: (name) => pattern.test(name) };
}

export const MACHINE = `${availableParallelism()} cores of ${cpus()[0]?.model}`;

export function printHeading({ quick }: Options): void {
  console.log(quick ? `${MACHINE}. A quick run: too short for its figures to be quoted.` : MACHINE);
}

export function writeFigures({ json, quick }: Options, figures: object): void {
  if (json) writeFileSync(json, `${JSON.stringify({ machine: MACHINE, quick, ...figures }, null, 2)}\n`);
}
