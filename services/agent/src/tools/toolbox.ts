import { type Attachment, type ChatOrder, fillVariables, type Step, type Variables } from "@toolyard/agents";
import { ToolyardError } from "@toolyard/errors";
import type { JsonObject } from "@toolyard/exact-json";
import type { Block } from "@toolyard/jobs";
import type { Caller, ResolvedTool } from "@toolyard/rpc";
import { type FunctionDefinition, functionName, toFunctionDefinition } from "@toolyard/tools";
import type { Dependencies } from "../dependencies.ts";

/** OpenAI's limit for functions. */
export const MAX_TOOLS = 128;

export interface GivenTool {
  tool: ResolvedTool;
  attachment?: Attachment;
}

export function resolveAttachment(
  { tools }: Dependencies,
  caller: Caller,
  { tool_id, version }: Attachment,
): Promise<ResolvedTool> {
  return tools.get({ workspace: caller.workspace, key_id: caller.id, tool: tool_id, version: version ?? 0 });
}

/** A variable's text needs no conversion here: the tool's model converts it, as it does any argument. */
export function overridesOf(attachment: Attachment | undefined, variables: Variables): JsonObject {
  return fillVariables(attachment?.argument_overrides ?? {}, variables);
}

/** h2oGPTe's clients list these beside their own tools. Every agent here can run both. */
const BUILT_IN = ["python", "shell"];

async function askedFor(
  { tools, allTools }: Dependencies,
  key: { workspace: string; key_id: string },
  names: ChatOrder["tools"],
): Promise<ResolvedTool[]> {
  if (names === "all") {
    const page = await allTools.get(key);
    if (!page.next) return page.tools;
    throw new ToolyardError("too_large", "The workspace has too many tools for one chat. Name some in agent_tools.");
  }
  const found = names.map((tool) =>
    tools.get({ ...key, tool }).catch((error: unknown) => {
      if (BUILT_IN.includes(tool) && error instanceof ToolyardError && error.code === "not_found") return [];
      throw error;
    }),
  );
  return (await Promise.all(found)).flat();
}

/** The tools that a model has been given. It can reach no other. */
export class Toolbox {
  readonly #general = new Map<string, ResolvedTool>();
  readonly #functions = new Map<string, GivenTool>();

  static async open(
    dependencies: Dependencies,
    caller: Caller,
    attachments: Attachment[],
    names: ChatOrder["tools"],
  ): Promise<Toolbox> {
    const key = { workspace: caller.workspace, key_id: caller.id };
    const offered = attachments.filter(({ system }) => !system);
    const [defaults, asked, attached] = await Promise.all([
      dependencies.defaultTools.get(key),
      askedFor(dependencies, key, names),
      Promise.all(
        offered.map(async (attachment) => ({
          attachment,
          tool: await resolveAttachment(dependencies, caller, attachment),
        })),
      ),
    ]);
    // Naming a tool must not undo an attachment's version or overrides.
    const attachedIds = new Set(offered.map(({ tool_id }) => tool_id));
    const loose = [...defaults.tools, ...asked].filter(({ id }) => !attachedIds.has(id));
    const toolbox = new Toolbox();
    for (const given of [...loose.map((tool) => ({ tool })), ...attached]) {
      const { tool } = given;
      if (tool.tool_type === "code") toolbox.#functions.set(functionName(tool.name), given);
      else toolbox.#general.set(tool.name, tool);
    }
    if (Math.max(toolbox.#functions.size, toolbox.#general.size) > MAX_TOOLS) {
      throw new ToolyardError(
        "too_large",
        `A chat may have ${MAX_TOOLS} tools of each kind, counting those enabled by default.`,
      );
    }
    return toolbox;
  }

  get prompts(): string[] {
    return [...this.#general.values()].map(({ system_prompt }) => system_prompt);
  }

  get definitions(): FunctionDefinition[] {
    return [...this.#functions.values()].map(({ tool, attachment }) =>
      toFunctionDefinition(
        { ...tool, description: attachment?.description || tool.description },
        Object.keys(attachment?.argument_overrides ?? {}),
      ),
    );
  }

  function(name: string): GivenTool {
    return this.#functions.get(name) ?? this.#refuse(name);
  }

  /** For code that has failed for want of a tool's header. */
  hintFor({ tool, output }: Step): string {
    const missing = /No module named '(\w+)'/.exec(output)?.[1] ?? "";
    return !tool && this.#general.has(missing)
      ? `\nTo import ${missing}, add the comment "# tool: ${missing}" at the top of the block.`
      : "";
  }

  /** Sets each block to the version that was given. */
  pin(blocks: Block[]): Block[] {
    return blocks.map((block) => {
      if (!block.tool || !block.execute) return block;
      const tool = this.#general.get(block.tool) ?? this.#refuse(block.tool);
      return { ...block, tool: `${tool.id}@${tool.version}` };
    });
  }

  #refuse(name: string): never {
    const [functions, general] = [this.#functions, this.#general].map(
      (given) => [...given.keys()].join(", ") || "none",
    );
    const message = `You have no "${name}" to use in that way, so nothing ran. Functions to call: ${functions}. Tools for "# tool:" in a block: ${general}.`;
    throw new ToolyardError("not_found", message);
  }
}
