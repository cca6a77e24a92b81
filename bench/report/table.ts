import type { LatencyRow } from "../measure.ts";

/** About three digits, or a dash for what was not measured. */
export function figure(value: number | undefined): string {
  if (value === undefined || !Number.isFinite(value)) return "-";
  const size = Math.abs(value);
  return value.toFixed(size >= 100 ? 0 : size >= 10 ? 1 : 2);
}

/** Markdown that also lines up in a terminal. */
export function printTable(title: string, heading: string[], rows: string[][]): void {
  const widths = heading.map((name, column) => Math.max(name.length, ...rows.map((row) => row[column]?.length ?? 0)));
  const line = (cells: string[]): string =>
    `| ${widths.map((width, column) => (cells[column] ?? "").padEnd(width)).join(" | ")} |`;
  const lines = [heading, widths.map((width) => "-".repeat(width)), ...rows].map(line);
  console.log(`\n## ${title}\n\n${lines.join("\n")}`);
}

/** A row that has failed has no figures, and its reason follows the table. */
export function printFigures<Row extends { name: string; failure?: string }>(
  title: string,
  rows: Row[],
  columns: Record<string, (row: Row) => string>,
): void {
  const cells = (row: Row): string[] => (row.failure ? ["failed"] : Object.values(columns).map((cell) => cell(row)));
  printTable(
    title,
    ["", ...Object.keys(columns)],
    rows.map((row) => [row.name, ...cells(row)]),
  );
  for (const { name, failure } of rows) if (failure) console.log(`\n${name} failed: ${failure}`);
}

export const LATENCY_COLUMNS: Record<string, (row: LatencyRow) => string> = {
  "Median ms": (row) => figure(row.medianMs),
  "p99 ms": (row) => figure(row.p99Ms),
  Samples: (row) => String(row.samples),
};

export function printLatencies(title: string, rows: LatencyRow[]): void {
  printFigures(title, rows, LATENCY_COLUMNS);
}
