import { parseExact } from "@toolyard/exact-json";
import { type ExactRunResult, runResultJson } from "@toolyard/tools";
import type { FastifyReply } from "fastify";
import { z } from "zod";

export const TOOLS = "/v1/agents/tools";
export const configure = { access: ["configure"], readJson: parseExact } as const;

export const toolParams = z.object({ id: z.string().max(200).describe("The tool's id or name") });
export const versionNumberSchema = z.coerce.number().int().positive().max(1e9);
export const versionParams = toolParams.extend({ version: versionNumberSchema });

export function sendRunResult(reply: FastifyReply, result: ExactRunResult): FastifyReply {
  return reply.type("application/json; charset=utf-8").send(runResultJson(result));
}
