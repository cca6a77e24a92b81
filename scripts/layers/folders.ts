import { globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** Rows of folders and files, from top to bottom. */
export type Layers = string[][];

/** Matches imports and re-exports, with or without `type`, and `import()`. The formatter allows only double quotes. */
const RELATIVE_IMPORT = /\b(?:from|import)\s*\(?\s*"(\.\.?\/[^"]+)"/g;

const partOf = (path: string): string => path.split("/")[0] as string;

/** Describes each way in which the code in `source` departs from its layers. Tests may import anything. */
export function checkFolders(source: string, layers: Layers): string[] {
  const rows = new Map(layers.flatMap((parts, row) => parts.map((part) => [part, row])));
  const files = globSync("**/*.ts", { cwd: source, exclude: ["**/*.test.ts"] }).sort();
  const parts = new Set(files.map(partOf));
  const faults = [
    ...[...parts.difference(rows)].map((part) => `${source}/${part} is in no layer.`),
    ...[...new Set(rows.keys()).difference(parts)].map((part) => `${source}/${part} is in a layer, but has no code.`),
  ];
  for (const file of files) {
    for (const [, specifier = ""] of readFileSync(join(source, file), "utf8").matchAll(RELATIVE_IMPORT)) {
      const [from, to] = [partOf(file), partOf(join(dirname(file), specifier))];
      const isBackward = from !== to && (rows.get(to) ?? Number.POSITIVE_INFINITY) <= (rows.get(from) ?? -1);
      if (isBackward) faults.push(`${source}/${file} imports ${specifier}, but ${to} is not below ${from}.`);
    }
  }
  return faults;
}
