import { parseExact } from "@toolyard/exact-json";
import type { FastifyReply } from "fastify";
import { z } from "zod";

export const TOOLS = "/v1/agents/tools";
export const configure = { access: ["configure"], readJson: parseExact } as const;

export const toolParams = z.object({ id: z.string().max(200).describe("The tool's id or name") });
export const versionNumberSchema = z.coerce.number().int().positive().max(1e9);
export const versionParams = toolParams.extend({ version: versionNumberSchema });

/** Passes on the registry's JSON as it is. */
export function relay(reply: FastifyReply, { json }: { json: string }, status = 200): FastifyReply {
  return reply.code(status).type("application/json; charset=utf-8").send(json);
}
