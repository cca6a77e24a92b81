import { posix } from "node:path";
import { declaredAsUtf8 } from "@toolyard/blocks/encoding";
import { type Block, pathInsideFolder, WORKING_FOLDER } from "@toolyard/jobs";
import type { Command } from "@toolyard/sandbox";
import { type Language, languageOf, PYTHON, SHELL } from "./languages.ts";

export interface BlockFile {
  path: string;
  code: string;
  /** Named files are among the job's results; the others are only there to be run. */
  isNamed: boolean;
  language: Language | undefined;
}

export interface RunStep {
  action: "run";
  file: BlockFile;
  language: Language;
  stdin: string | undefined;
  /** Where the block's own imports are looked for. */
  importFolder: string;
  /** What follows `# tool:`. */
  tool: string | undefined;
}

/** What to do with one block. */
export type Step =
  RunStep | { action: "save"; file: BlockFile } | { action: "pass"; note: string } | { action: "refuse"; note: string };

/**
 * The steps of a job. A refusal is the last: the blocks after it are neither saved nor run.
 * In a container, scripts are numbered on from `blocksBefore`, so that tracebacks can show earlier ones.
 */
export function planSteps(blocks: Block[], blocksBefore = 0): Step[] {
  const steps = blocks.map((block, index) => planStep(block, index + 1, blocksBefore));
  const refusal = steps.findIndex((step) => step.action === "refuse");
  return refusal < 0 ? steps : steps.slice(0, refusal + 1);
}

/** `toolRoots` are the folders of a general tool's code, if the block uses one. */
export function commandOf({ file, language, importFolder }: RunStep, toolRoots: string[] | undefined): Command {
  const path = file.path.startsWith("-") ? `./${file.path}` : file.path;
  if (language !== PYTHON) return { argv: [language.program, ...(language.options ?? []), path] };
  // Files in the working folder may come from anyone, so they must not hide a tool's code or libraries.
  return { script: { path, searchPath: toolRoots ?? [importFolder], lastPath: toolRoots ? [importFolder] : [] } };
}

function planStep(block: Block, number: number, blocksBefore: number): Step {
  const { filename, stdin } = block;
  const path = filename === undefined ? undefined : pathInsideFolder(filename);
  if (filename !== undefined && path === undefined) {
    return { action: "refuse", note: `Block ${number} must name a file inside the working folder, not ${filename}` };
  }
  const kind = languageOf(block);
  const language = typeof kind === "string" ? undefined : kind;
  const code = asSaved(block.code, language);
  if (language && block.execute) {
    // An unnamed script is kept out of the working folder, where code would take it for data, unless it must be there.
    const folder = language.findsFilesByItsPath.test(code) ? "" : "/tmp/";
    const file = {
      path: path ?? `${folder}.block-${blocksBefore + number}.${language.extensions[0]}`,
      code,
      isNamed: !!path,
      language,
    };
    return {
      action: "run",
      file,
      language,
      stdin,
      tool: block.tool,
      importFolder: posix.join(WORKING_FOLDER, posix.dirname(path ?? "")),
    };
  }
  if (kind === "unknown" && block.execute) {
    const cure = `Block ${number} cannot run. To save it instead, open it with "# filename: NAME" and "# execution: false".`;
    return { action: "refuse", note: `${cure}\nunknown language ${block.language}` };
  }
  if (path) return { action: "save", file: { path, code, isNamed: true, language } };
  const reason = block.execute ? `it is ${block.language}, not code,` : "it is marked not to run";
  return { action: "pass", note: `Block ${number} was passed over: ${reason} and has no file name.` };
}

/** A lone carriage return ends lines only in a file that has no other line end. */
function withUnixLineEnds(code: string): string {
  return code.replace(code.includes("\n") ? /\r\n/g : /\r/g, "\n");
}

/** A shell, and the kernel as it reads a `#!` line, would take what Windows adds for a part of the command. */
function asSaved(code: string, language: Language | undefined): string {
  const unmarked = language ? code.replace(/^\uFEFF/, "") : code;
  const text = language === SHELL || unmarked.startsWith("#!") ? withUnixLineEnds(unmarked) : unmarked;
  return declaredAsUtf8(text, language === PYTHON);
}
