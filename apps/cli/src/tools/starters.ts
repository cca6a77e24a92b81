import { TYPED_STARTER } from "@toolyard/tools/starter";
import { MANIFEST_FILE, sourceName } from "./manifest.ts";
import type { ToolType } from "./tool-types.ts";

const generalSource = (name: string): string => `def ${name}(name: str) -> str:
    """Greets someone by name."""
    return f"Hello, {name}"
`;

const PROMPT_HINT = `# Without a prompt, the first push has one drafted; \`toolyard tools pull --force\` brings it here.
# prompt: |
#   When and how a model should call the tool.
`;

/** A tool that passes its test as it is, by file name. */
export function starterFiles(name: string, type: ToolType): Record<string, string> {
  const manifest = `name: "${name}"
type: ${type}
description: Greets someone by name
pins: [] # such as humanize==4.12.3
secrets: [] # names from \`toolyard secrets list\`, which become environment variables
network: [] # such as api.example.com:443; only an admin's key can change this
sample_input:
  name: Ada
`;
  return type === "typed"
    ? { [sourceName({ name })]: TYPED_STARTER, [MANIFEST_FILE]: manifest }
    : { [sourceName({ name })]: generalSource(name), [MANIFEST_FILE]: manifest + PROMPT_HINT };
}
