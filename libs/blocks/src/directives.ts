import type { Block } from "@toolyard/jobs";

export type Directives = Partial<Omit<Block, "language" | "code">>;

/** What each directive sets on its block. A value that means nothing leaves the line an ordinary comment. */
const readers = new Map<string, (value: string) => Directives | undefined>([
  ["filename", (value) => (value ? { filename: value } : undefined)],
  ["execution", readExecution],
  ["tool", (value) => (/^\S{1,220}$/.test(value) ? { tool: value } : undefined)],
]);

function readExecution(value: string): Directives | undefined {
  if (/^false\b|^(no|off|0)$/i.test(value)) return { execute: false };
  return /^true\b|^(yes|on|1)$/i.test(value) ? { execute: true } : undefined;
}

/** The comments that open a block, one after another. A shebang is one too. */
const OPENING_COMMENTS = /\s*(?:(?:#|\/\/)([^\n]*)|\/\*(.*?)\*\/|<!--(.*?)-->)(?:\s*\n)?/gsy;
/** Far more than a licence takes. Reading millions would hold up other requests. */
const MAX_OPENING_COMMENTS = 1000;
const NAME_AND_VALUE = /^([a-z]+)[ \t]*:([^\n]*)$/i;
const QUOTED = /^(["'`])(.*?)\1(?=\s|$)/;
const TRAILING_REMARK = /\s#\s/;

/** Reads a block's directives; of two with one name, the first counts. `rest` is the code without their lines. */
export function readDirectives(code: string): { directives: Directives; rest: string } {
  let directives: Directives = {};
  let kept = "";
  let keptUpTo = 0;
  for (const match of code.matchAll(OPENING_COMMENTS).take(MAX_OPENING_COMMENTS)) {
    const [, name, value = ""] = NAME_AND_VALUE.exec((match[1] ?? match[2] ?? match[3] ?? "").trim()) ?? [];
    const found = name && readers.get(name.toLowerCase())?.(bareValue(value.trim()));
    if (!found) continue;
    directives = { ...found, ...directives };
    kept += code.slice(keptUpTo, match.index);
    keptUpTo = match.index + match[0].length;
  }
  return { directives, rest: kept + code.slice(keptUpTo) };
}

function bareValue(value: string): string {
  return QUOTED.exec(value)?.[2] ?? (value.split(TRAILING_REMARK, 1)[0] ?? "").trimEnd();
}
