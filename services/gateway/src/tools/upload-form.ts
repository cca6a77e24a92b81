import type { Caller } from "@toolyard/rpc";
import type { FastifyRequest } from "fastify";
import type { z } from "zod";
import { needsOneFile, readForm } from "../http/forms.ts";
import { parseInput } from "../http/validation.ts";
import type { GatewaySettings } from "../settings.ts";

/** Reads a form that holds a tool's source and the options that `schema` describes. */
export async function readUploadForm<Options>(
  request: FastifyRequest,
  settings: GatewaySettings,
  schema: z.ZodType<Options>,
): Promise<{ caller: Caller; filename: string; content: Buffer; options: Options }> {
  const { file, fields } = await readForm(request, settings.TOOLYARD_MAX_TOOL_UPLOAD_BYTES);
  if (!file) throw needsOneFile();
  // A browser sends the fields that were left empty too.
  const given = Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== ""));
  return { caller: request.caller, ...file, options: parseInput(schema, given) };
}
