import type { Description } from "@toolyard/tools";

export const SIGNATURE = "Signature";
export const FLAG = "WARNING: this example is not known to work";

export interface Example {
  program: string;
  /** Why it cannot be trusted; undefined if it ran. */
  fault?: string | undefined;
}

/** A program as a block that an agent can copy. */
export function exampleBlock(name: string, program: string): string {
  const longest = Math.max(2, ...(program.match(/`+/g) ?? []).map((run) => run.length));
  const fence = "`".repeat(longest + 1);
  return `${fence}python\n# execution: true\n# filename: run_${name}.py\n# tool: ${name}\n\n${program}\n${fence}`;
}

/** A complete prompt from the source alone. `purpose` is the tool's description, if it has one. */
export function composePrompt(name: string, tool: Description, purpose: string, example: Example): string {
  const summary =
    purpose || tool.docstring.split(/\n\s*\n/)[0]?.replace(/\s+/g, " ") || `${name.replaceAll("_", " ")}.`;
  const variables = tool.variables.map((it) => `${it.name} (${it.is_required ? "required" : "optional"})`);
  const sections = [
    `Tool: ${name}\nPurpose: ${summary}`,
    section("When to use it", [
      "The request calls for what the purpose describes. Prefer this tool to code of your own, since it holds its owner's rules.",
    ]),
    section("When not to use it", [
      "For anything else, or when you can answer without running code. Use an ordinary Python block for other work.",
      "When a required argument is unknown. Ask the user rather than invent it.",
    ]),
    `${SIGNATURE}\n${tool.signature}${tool.docstring && `\n\n${indented(tool.docstring)}`}`,
    tool.types.length > 0 && `Types\n${tool.types.join("\n")}`,
    section("Other functions of the module", tool.other_functions),
    section("Files that it writes, in the working folder", tool.writes, "None were found in its source."),
    section("Environment variables that it reads, which its owner assigns as secrets", variables, "None."),
    [
      "How to call it",
      "Write a block like this one, with the user's values. Keep its three header comments.",
      ...(example.fault ? [`${FLAG} (${example.fault}). Check it against the signature.`] : []),
      "",
      exampleBlock(name, example.program),
    ].join("\n"),
  ];
  return `<${name}>\n${sections.filter(Boolean).join("\n\n")}\n</${name}>`;
}

function section(heading: string, items: string[], ifEmpty?: string): string | undefined {
  const lines = items.length > 0 ? items : ifEmpty ? [ifEmpty] : [];
  return lines.length > 0 ? [heading, ...lines.map((line) => `- ${line}`)].join("\n") : undefined;
}

/** By four spaces, so that a fence in a docstring is not taken for the example. */
function indented(text: string): string {
  return text.replace(/^(?=.)/gm, "    ");
}
