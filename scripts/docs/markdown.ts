export const code = (value: unknown): string => `\`${value}\``;

/** Padded as the formatter would, which then leaves it alone. */
export function table(header: string[], rows: string[][]): string {
  const body = rows.map((row) => row.map((cell) => cell.replaceAll("|", "\\|")));
  const widths = header.map((title, at) => Math.max(title.length, ...body.map((row) => row[at]?.length ?? 0)));
  const line = (cells: string[]): string => `| ${widths.map((width, at) => cells[at]?.padEnd(width)).join(" | ")} |`;
  return [header, widths.map((width) => "-".repeat(width)), ...body].map(line).join("\n");
}

/** Joins the parts of a cell that are there. */
export const sentences = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(". ");
