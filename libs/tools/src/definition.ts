import { hash } from "node:crypto";
import { type JsonObject, jsonObjectSchema, parseExact } from "@toolyard/exact-json";
import { z } from "zod";
import type { ResolvedTool } from "./resolved.ts";

const MAX_FUNCTION_NAME = 64;

export const functionDefinitionSchema = z.object({
  type: z.literal("function"),
  function: z.object({ name: z.string(), description: z.string(), parameters: jsonObjectSchema }),
});
export type FunctionDefinition = z.output<typeof functionDefinitionSchema>;

/** OpenAI takes shorter names than a tool may have. */
export function functionName(toolName: string): string {
  if (toolName.length <= MAX_FUNCTION_NAME) return toolName;
  return `${toolName.slice(0, MAX_FUNCTION_NAME - 9)}_${hash("sha256", toolName).slice(0, 8)}`;
}

/** A typed tool as an OpenAI function. An argument that has a default need not be given; one that is hidden cannot. */
export function toFunctionDefinition(tool: ResolvedTool, hidden: string[] = []): FunctionDefinition {
  const schema = parseExact(tool.argument_schema_json) as JsonObject & {
    required?: string[];
    properties?: Record<string, object>;
  };
  const defaults = parseExact(tool.argument_defaults_json) as JsonObject;
  const required = schema.required?.filter((name) => !Object.hasOwn(defaults, name) && !hidden.includes(name));
  const properties = Object.entries(schema.properties ?? {})
    .filter(([name]) => !hidden.includes(name))
    .map(([name, property]) => [
      name,
      Object.hasOwn(defaults, name) ? { ...property, default: defaults[name] } : property,
    ]);
  return {
    type: "function",
    function: {
      name: functionName(tool.name),
      description: tool.description,
      parameters: { ...schema, properties: Object.fromEntries(properties), ...(required && { required }) },
    },
  };
}
