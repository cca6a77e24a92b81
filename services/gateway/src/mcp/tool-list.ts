import type { ListToolsResult, Tool } from "@modelcontextprotocol/server";
import { jsonObjectSchema, parseExact } from "@toolyard/exact-json";
import { timeoutSchema, tokenSchema } from "@toolyard/jobs";
import type { Caller, ResolvedTool } from "@toolyard/rpc";
import { toFunctionDefinition } from "@toolyard/tools";
import { z } from "zod";
import type { Gateway } from "../gateway.ts";
import { fileIdOf } from "./resources.ts";

export const RUN_CODE = "run_code";
const PAGE = 200;

const files = z
  .array(z.string().max(200).transform(fileIdOf))
  .max(1000)
  .optional()
  .describe("Ids or URIs of files to place in the working folder");

export const runCodeSchema = z.strictObject({
  code: z.string(),
  language: z.string().max(40).default("python").describe("`python`, `sh`, `js` or `ts`"),
  tool: z.string().max(220).optional().describe("A general tool that the code imports"),
  files,
  container: tokenSchema.optional().describe("A container's id: its files and Python variables carry over"),
  timeout_seconds: timeoutSchema.optional(),
});

export const generalCallSchema = z.strictObject({
  arguments: jsonObjectSchema.default({}).describe("The function's arguments, by name"),
  files,
});

const inputSchemaOf = (schema: z.ZodType): Tool["inputSchema"] =>
  z.toJSONSchema(schema, { io: "input" }) as Tool["inputSchema"];
const GENERAL_INPUT = inputSchemaOf(generalCallSchema);
const RUN_CODE_TOOL: Tool = {
  name: RUN_CODE,
  description:
    "Runs code in a fresh sandbox, and gives what it printed and the files that it wrote. Python has the common packages for data, charts and office documents.",
  inputSchema: inputSchemaOf(runCodeSchema),
};

export async function listTools({ registry }: Gateway, caller: Caller, after = ""): Promise<ListToolsResult> {
  const { tools, next } = await registry.toolRuns.ListLiveTools({
    workspace: caller.workspace,
    key_id: caller.id,
    after,
    limit: PAGE,
  });
  const builtIn = !after && caller.scopes.includes("execute") ? [RUN_CODE_TOOL] : [];
  return { tools: [...builtIn, ...tools.map(describe)], nextCursor: next || undefined };
}

function describe(tool: ResolvedTool): Tool {
  const { name, description, system_prompt } = tool;
  if (tool.tool_type !== "code") {
    const how = `Calls the Python function ${name}. Its author's guide follows; rather than write a block, send the function's arguments as \`arguments\`.`;
    return { name, description: `${how}\n\n${system_prompt}`, inputSchema: GENERAL_INPUT };
  }
  const inputSchema = { ...toFunctionDefinition(tool).function.parameters, type: "object" } as const;
  return { name, description, inputSchema, outputSchema: outputSchemaOf(tool) };
}

/** Older clients take only an object as structured content. */
export function outputSchemaOf({ output_schema_json }: ResolvedTool): Tool["outputSchema"] {
  const schema = parseExact(output_schema_json) as Tool["outputSchema"];
  return schema?.type === "object" ? schema : undefined;
}
