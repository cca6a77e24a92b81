/** Results go to stdout, and everything else to stderr. Text from a server or a job never controls the terminal. */

/** What a command has to say. */
export interface Report {
  json: unknown;
  text?: string;
  exitCode?: number;
}

type Cell = string | number | null | undefined;

/** Control characters, and those that reorder the text around them. */
const CONTROLS = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;
const REMINDER_MS = 10_000;

function escaped(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** Keeps lines and tabs. */
export function printable(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(CONTROLS, (found) => ("\n\t".includes(found) ? found : escaped(found)));
}

export function asJson(value: unknown): string {
  return printable(JSON.stringify(value, null, 2));
}

export function note(text: string): void {
  if (text) console.error(printable(text.trimEnd()));
}

/** Aligns rows. A cell stays on its line, so that it cannot pass for another row. */
export function columns(rows: Cell[][]): string {
  const cells = rows.map((row) => row.map((cell) => String(cell ?? "-").replace(CONTROLS, escaped)));
  const widths = (cells[0] ?? []).map((_, at) => cells.reduce((most, row) => Math.max(most, row[at]?.length ?? 0), 0));
  const line = (row: string[]): string => row.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join("  ");
  return cells.map((row) => line(row).trimEnd()).join("\n");
}

export function table<Item>(items: Item[], ifEmpty: string, cells: Record<string, (item: Item) => Cell>): string {
  if (items.length === 0) return ifEmpty;
  return columns([Object.keys(cells), ...items.map((item) => Object.values(cells).map((cell) => cell(item)))]);
}

/** To the second, in UTC. A number is seconds since 1970. */
export function timeOf(time: string | number | null): string | null {
  if (time === null) return null;
  return new Date(typeof time === "number" ? time * 1000 : time).toISOString().replace(/\.\d+/, "");
}

/** Says what is under way, and again while it lasts. Whole lines suit a CI log as well as a terminal. */
export async function withProgress<Result>(doing: string, work: () => Promise<Result>): Promise<Result> {
  note(`${doing}...`);
  let seconds = 0;
  using _reminder = setInterval(() => {
    seconds += REMINDER_MS / 1000;
    note(`${doing}... ${seconds} s`);
  }, REMINDER_MS);
  return await work();
}

/** For a command that ends without a report, perhaps before its options have been parsed as far as --json. */
export function printJsonError(message: string): void {
  if (process.argv.includes("--json")) console.log(asJson({ error: { message } }));
}
