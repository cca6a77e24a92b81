import { posix } from "node:path";
import type { Block } from "@toolyard/jobs";
import { NODE_SNAPSHOT_OPTION } from "@toolyard/sandbox";

export interface Language {
  tags: string[];
  /** The first is given to a block that has no file name. */
  extensions: [string, ...string[]];
  program: string;
  options?: string[];
  /** Matches code that looks for files beside its own script. */
  findsFilesByItsPath: RegExp;
}

export const PYTHON: Language = {
  tags: ["python", "py", "python3"],
  extensions: ["py"],
  program: "python",
  findsFilesByItsPath: /__file__|argv\[0\]/,
};
export const SHELL: Language = {
  tags: ["sh", "bash", "shell"],
  extensions: ["sh", "bash"],
  program: "bash",
  findsFilesByItsPath: /dirname.{0,4}\$\{?(?:0|BASH_SOURCE)/,
};
const JAVASCRIPT: Language = {
  tags: ["js", "javascript", "node"],
  extensions: ["js", "mjs", "cjs"],
  program: "node",
  options: [NODE_SNAPSHOT_OPTION],
  findsFilesByItsPath: /__(?:dir|file)name|import\.meta|["'`]\.\.?\//,
};
const TYPESCRIPT: Language = {
  ...JAVASCRIPT,
  tags: ["ts", "typescript"],
  extensions: ["ts", "mts", "cts"],
  // By default Node refuses enums and namespaces.
  options: [NODE_SNAPSHOT_OPTION, "--experimental-transform-types", "--disable-warning=ExperimentalWarning"],
};
export const LANGUAGES = [PYTHON, SHELL, JAVASCRIPT, TYPESCRIPT];

/** Tags and extensions of data and prose. */
const DATA = new Set(
  `json jsonl ndjson jsonc json5 geojson yaml yml toml ini cfg conf env dotenv properties csv tsv xml svg html htm css
   text txt plain plaintext markdown md rst tex latex mermaid diff patch log output stdout`.split(/\s+/),
);

const SHELL_SHEBANG = /^\s*#!.*\b(?:ba|da|z|k)?sh\b/;
const SHELL_COMMAND = /^(?:pip3?|python3?) +[^ =]/;
const FIRST_LINE_OF_CODE = /^[ \t]*([^\s#].*)/m;

/** What a block is written in: a file name's extension beats the tag. */
export function languageOf({ language, filename, code }: Block): Language | "data" | "unknown" {
  const extension = posix
    .extname(filename ?? "")
    .slice(1)
    .toLowerCase();
  const byExtension = LANGUAGES.find(({ extensions }) => extensions.includes(extension));
  if (byExtension) return byExtension;
  const tag = language.toLowerCase();
  if (DATA.has(extension) || DATA.has(tag)) return "data";
  if (tag) return LANGUAGES.find(({ tags }) => tags.includes(tag)) ?? "unknown";
  return SHELL_SHEBANG.test(code) || SHELL_COMMAND.test(FIRST_LINE_OF_CODE.exec(code)?.[1] ?? "") ? SHELL : PYTHON;
}
