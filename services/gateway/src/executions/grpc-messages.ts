/** Turns executions into the messages of the public proto, whose fields otherwise have the names that HTTP gives them. */
import type { Execution, RichResult } from "@toolyard/jobs";

type Cell = Extract<RichResult, { type: "table" }>["rows"][number][number];

/** The bulky fields are sent only if the caller asks for the `full` message, since clients limit what they receive. */
export function toMessage({ results, job_json, cases, ...execution }: Execution, full: boolean): object {
  const typed = (shown: RichResult[] | undefined): object[] | undefined => (full ? shown?.map(toResult) : undefined);
  return {
    ...execution,
    ...(full ? { job_json } : { results_json: JSON.stringify(results) }),
    results: typed(results),
    cases: cases?.map((it) => ({ ...it, results: typed(it.results) })),
  };
}

function toResult(result: RichResult): object {
  if (result.type !== "table") return result;
  return { ...result, rows: result.rows.map((row) => ({ cells: row.map(toCell) })) };
}

function toCell(value: Cell): object {
  if (typeof value === "string") return { text: value };
  if (typeof value === "number") return { number: value };
  return value === null ? {} : { boolean: value };
}
