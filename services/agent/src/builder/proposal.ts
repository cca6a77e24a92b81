/** What the Tool Builder asks the model for, and how its answer is read. */
import { readBlocks } from "@toolyard/blocks";
import { ToolyardError } from "@toolyard/errors";
import { isJson, jsonObjectSchema, parseExact } from "@toolyard/exact-json";
import { pinsSchema, type ToolType, toolNameSchema } from "@toolyard/tools";
import { z } from "zod";

const FENCE = "```";
const MAX_BLOCKS = 16;

const COMMON = `You write a Python tool from the user's description. It will be built and tested in a sandbox, and you will be told of any error; then send every block again, mended.
The tool has no network. Add exact pins to "dependencies", such as "humanize==4.12.3", only for packages that are not installed.
Answer with exactly these blocks and no other text, as in this example of a tool that adds two numbers:`;

export const INSTRUCTIONS: Record<ToolType, string> = {
  code: `${COMMON}

${FENCE}python
from pydantic import BaseModel, Field

class Input(BaseModel):
    a: float = Field(description="The first number")
    b: float = Field(description="The second number")

class Output(BaseModel):
    total: float

def handler(input: Input) -> Output:
    return Output(total=input.a + input.b)
${FENCE}

${FENCE}json
{"name": "add_numbers", "description": "Adds two numbers", "dependencies": [], "sample_input": {"a": 1, "b": 2}}
${FENCE}`,
  general_code: `${COMMON}

${FENCE}python
def add_numbers(a: float, b: float) -> float:
    """Adds two numbers."""
    return a + b
${FENCE}

${FENCE}json
{"name": "add_numbers", "description": "Adds two numbers", "dependencies": []}
${FENCE}

${FENCE}python
from add_numbers import add_numbers
assert add_numbers(1, 2) == 3
${FENCE}

Always write all three blocks: the function, the json with its name, and a test that imports it.`,
};

const detailsSchema = z.object({
  name: toolNameSchema,
  description: z.string().max(2000).default(""),
  dependencies: pinsSchema.default([]),
  sample_input: jsonObjectSchema.default({}),
});

export interface Proposal extends z.output<typeof detailsSchema> {
  source: string;
  /** A general tool's. */
  test: string;
}

/** Models like to send only what they have mended, so what is missing is taken from the proposal before. */
export function readProposal(text: string, type: ToolType, before: Proposal | undefined): Proposal {
  const refuse = (fault: string): never => {
    throw new ToolyardError("invalid_request", fault);
  };
  const found = readBlocks(text, MAX_BLOCKS);
  if (found.kind !== "blocks") return refuse("message" in found ? found.message : "There are too many blocks.");
  const python = found.blocks.filter(({ language }) => /^(?:py|$)/.test(language)).map(({ code }) => code);
  const json = found.blocks.find(({ language }) => language === "json")?.code;
  if (json !== undefined && !isJson(json)) refuse("The json block is not valid JSON.");
  const parsed = detailsSchema.safeParse(json ? parseExact(json) : (before ?? refuse("The json block is missing.")));
  const details = parsed.data ?? refuse(`The json block is wrong:\n${z.prettifyError(parsed.error as z.ZodError)}`);

  const isSource = (code: string): boolean => code.includes(`def ${type === "code" ? "handler" : details.name}(`);
  const source = python.find(isSource) ?? before?.source ?? python[0] ?? refuse("The tool's python block is missing.");
  const test = python.findLast((code) => code !== source) ?? before?.test ?? "";
  if (type === "general_code" && !test.includes(details.name))
    refuse(`Add a python block that imports and tests ${details.name}.`);
  return { ...details, source, test };
}
