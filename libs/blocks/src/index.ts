import { extname } from "node:path/posix";
import type { Block } from "@toolyard/jobs";
import { readDirectives } from "./directives.ts";
import { type Fence, findFences } from "./fences.ts";

export type BlocksOutcome =
  | { kind: "blocks"; blocks: Block[] }
  | { kind: "no_block" | "unclosed_fence"; message: string }
  | { kind: "too_many_blocks" };

/** Tags and extensions of files that a directive's line would corrupt, or show up in as text. */
const DATA_FORMAT =
  /^(jsonl?|ndjson|geojson|ipynb|csv|tsv|te?xt|plain(text)?|md|markdown|html?|xml|svg|css|ya?ml|toml|ini)$/;
const SCRIPT_EXTENSION = /^(py|sh|bash|[cm]?[jt]s)$/;

/** The tag in `python`, `python title="a"`, `python,ignore`, `python:a.py` or `{.python}`. */
const TAG = /^[\s{.]*([^\s{},:]*)/;

const INDENT_RULE = "A fence stands on a line of its own, indented by at most three spaces.";

/**
 * Reads a message's fenced blocks; `execute` is for those that do not say.
 * What a tag means and whether a file name is allowed is for the executor to say.
 */
export function readBlocks(message: string, maxBlocks: number, { execute = true } = {}): BlocksOutcome {
  const fences = findFences(message, maxBlocks + 1);
  if (fences.length > maxBlocks) return { kind: "too_many_blocks" };
  if (fences.length === 0) {
    const advice = `Put the code between a line of \`\`\`python and a line of \`\`\`. ${INDENT_RULE}`;
    return { kind: "no_block", message: `No code block was found in the message, so nothing ran. ${advice}` };
  }
  const unclosed = fences.find((fence) => !fence.isClosed);
  if (unclosed) {
    const advice = `Close it with ${unclosed.marker}. ${INDENT_RULE}`;
    return {
      kind: "unclosed_fence",
      message: `An unclosed fence opens on line ${unclosed.line}, so nothing ran. ${advice}`,
    };
  }
  return { kind: "blocks", blocks: fences.map((fence) => toBlock(fence, execute)) };
}

function toBlock({ info, content }: Fence, execute: boolean): Block {
  const language = (TAG.exec(info)?.[1] ?? "").toLowerCase();
  const { directives, rest } = readDirectives(content);
  const code = directives.filename && isDataFile(directives.filename, language) ? rest : content;
  return { language, code, execute, ...directives };
}

function isDataFile(filename: string, language: string): boolean {
  const extension = extname(filename).slice(1).toLowerCase();
  return DATA_FORMAT.test(extension) || (DATA_FORMAT.test(language) && !SCRIPT_EXTENSION.test(extension));
}
