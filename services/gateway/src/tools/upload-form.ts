import type { RegistryClient } from "@toolyard/rpc";
import type { FastifyRequest } from "fastify";
import type { z } from "zod";
import { needsOneFile, readForm } from "../http/forms.ts";
import { parseInput } from "../http/validation.ts";
import type { GatewaySettings } from "../settings.ts";

/** Reads a form that holds a tool's source and the options that `schema` describes. */
export async function readUploadForm(
  request: FastifyRequest,
  settings: GatewaySettings,
  schema: z.ZodType,
): Promise<Parameters<RegistryClient["tools"]["UploadTools"]>[0]> {
  const { file, fields } = await readForm(request, settings.TOOLYARD_MAX_TOOL_UPLOAD_BYTES);
  if (!file) throw needsOneFile();
  // A browser sends the fields that were left empty too.
  const given = Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== ""));
  return { caller: request.caller, ...file, json: JSON.stringify(parseInput(schema, given)) };
}
