import { ToolyardError } from "@toolyard/errors";

/** Refuses to replace what has changed since the writer read it. */
export function requireRevision(what: string, { revision }: { revision: number }, expected: number | undefined): void {
  if (expected === undefined || expected === revision) return;
  const message = `The ${what} is at revision ${revision}, not ${expected}: someone has edited it.`;
  throw new ToolyardError("conflict", message, { param: "expected_revision" });
}
