import { readBlocks } from "@toolyard/blocks";
import type { Description } from "@toolyard/tools";
import { FLAG, SIGNATURE } from "./compose.ts";

/** What a block with the tool can import. */
export interface Importable {
  /** Top-level modules. */
  modules: string[];
  /** The tool's own module, and its names if they are all known. */
  import_from: string;
  exports: string[];
  signature: string;
}

export function importableOf({ import_from, exports, signature }: Description, modules: string[]): Importable {
  return { modules: [...modules, import_from], import_from, exports, signature };
}

const MAX_BLOCKS = 64;
const IMPORT = /^[ \t]*(?:import[ \t]+([\w.]+)|from[ \t]+([\w.]+)[ \t]+import[ \t]+\(?([\w ,\t]*))/gm;

/** The code of a prompt's Python blocks. */
export function examplesIn(prompt: string): string[] {
  const found = readBlocks(prompt, MAX_BLOCKS);
  const blocks = found.kind === "blocks" ? found.blocks : [];
  return blocks.filter(({ language, tool }) => tool || /^py/.test(language)).map(({ code }) => code);
}

/** What would keep an agent from using the tool. Without `importable`, imports are not checked. */
export function checkPrompt(name: string, prompt: string, importable?: Importable): string[] {
  const warnings: string[] = [];
  const text = prompt.trim();
  if (!text.startsWith(`<${name}>`) || !text.endsWith(`</${name}>`)) {
    warnings.push(`Wrap the prompt in <${name}> and </${name}>, so that it is not mixed up with other tools' prompts.`);
  }
  if (prompt.includes(FLAG)) warnings.push("The example is flagged as not known to work.");
  if (importable && prompt.includes(`\n${SIGNATURE}\n`) && !prompt.includes(importable.signature)) {
    warnings.push(`The prompt's signature is out of date: it is now ${importable.signature}.`);
  }
  const examples = examplesIn(prompt);
  if (examples.length === 0) warnings.push("Add an example in a closed ```python block.");
  for (const [index, code] of examples.entries()) {
    const faults = [...headerFaults(name, code), ...(importable ? importFaults(code, importable) : [])];
    warnings.push(...faults.map((fault) => `Example ${index + 1} ${fault}.`));
  }
  return warnings;
}

function headerFaults(name: string, code: string): string[] {
  const opening = /^(?:\s*#.*\n)*/.exec(code)?.[0] ?? "";
  const given = (header: string): string | undefined =>
    new RegExp(`#\\s*${header}\\s*:\\s*(\\S+)`, "i").exec(opening)?.[1];
  const holds = {
    "# execution: true": given("execution")?.toLowerCase() === "true",
    "# filename: <name>.py": given("filename") !== undefined,
    [`# tool: ${name}`]: given("tool")?.split("@")[0] === name,
  };
  return Object.keys(holds)
    .filter((header) => !holds[header])
    .map((header) => `lacks the header "${header}"`);
}

function importFaults(code: string, { modules, import_from, exports }: Importable): string[] {
  return [...code.matchAll(IMPORT)].flatMap(([, plain, from, members = ""]) => {
    const [top = ""] = (plain ?? from ?? "").split(".");
    if (!modules.includes(top)) return `imports ${top}, which will not resolve; the tool's module is ${import_from}`;
    if (from !== import_from || exports.length === 0) return [];
    const missing = members
      .split(",")
      .flatMap((member) => /\w+/.exec(member)?.[0] ?? [])
      .filter((it) => !exports.includes(it));
    return missing.map((member) => `imports ${member}, which ${from} does not have`);
  });
}
