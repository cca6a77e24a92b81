import { ToolyardError } from "@toolyard/errors";
import { expectedRevisionText, type UploadOptions } from "@toolyard/tools";
import type { FastifyRequest } from "fastify";
import { z } from "zod";
import { filenameSchema, readForm } from "../http/forms.ts";
import { parseInput } from "../http/validation.ts";

/** Others, such as `tool_usage_mode`, are ignored. */
const toolArgsSchema = z.object({
  tool_name: z.string().nullish(),
  description: z.string().nullish(),
  system_prompt: z.string().nullish(),
  enable_by_default: z.boolean().nullish(),
  should_unzip: z.boolean().nullish(),
});

export const toolFormSchema = z.object({
  tool_type: z
    .literal("general_code", { error: 'must be "general_code"; Toolyard does not run h2oGPTe\'s other types of tool' })
    .default("general_code"),
  tool_args: z
    .string()
    .default("{}")
    .describe(`JSON with any of ${Object.keys(toolArgsSchema.shape).join(", ")}`),
  filename: filenameSchema.optional().describe("Stands in for the file's own name"),
  expected_revision: expectedRevisionText,
});

export interface ToolForm {
  file: { filename: string; content: Buffer } | undefined;
  fields: Pick<UploadOptions, "name" | "description" | "system_prompt" | "enable_by_default">;
  unzip: boolean;
  expected_revision: number | undefined;
}

/** Reads h2oGPTe's form, and puts it in Toolyard's terms. */
export async function readToolForm(request: FastifyRequest, maxBytes: number): Promise<ToolForm> {
  const { file, fields } = await readForm(request, maxBytes);
  const { tool_args, filename, expected_revision } = parseInput(toolFormSchema, fields);
  const args = parseInput(toolArgsSchema, parseJson(tool_args), ["tool_args"]);
  return {
    file: file && { ...file, filename: filename?.split(/[\\/]/).at(-1) || file.filename },
    fields: {
      // Some scripts send the file's name.
      name: args.tool_name?.replace(/\.(py|zip)$/i, "") || undefined,
      description: args.description ?? undefined,
      system_prompt: args.system_prompt || undefined,
      enable_by_default: args.enable_by_default ?? undefined,
    },
    unzip: args.should_unzip ?? false,
    expected_revision,
  };
}

function parseJson(toolArgs: string): unknown {
  try {
    return JSON.parse(toolArgs);
  } catch (error) {
    const message = `tool_args is not valid JSON: ${(error as Error).message}`;
    throw new ToolyardError("invalid_request", message, { param: "tool_args" });
  }
}
