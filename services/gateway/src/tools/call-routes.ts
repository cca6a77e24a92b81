import { callSchema, newJob } from "@toolyard/jobs";
import type { Caller, ResolvedTool } from "@toolyard/rpc";
import {
  functionDefinitionSchema,
  runResultJson,
  runResultSchema,
  toFunctionDefinition,
  toRunResult,
} from "@toolyard/tools";
import { z } from "zod";
import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";
import { runForRequest } from "../http/jobs.ts";
import { toolParams as params, relay, TOOLS, versionNumberSchema } from "./shared.ts";

const invokeSchema = z.strictObject({
  arguments: callSchema.shape.arguments,
  version: callSchema.shape.version.nullable(),
});

export function callRoutes(app: App, { tools, jobs }: Gateway): void {
  const resolve = ({ workspace, id }: Caller, tool: string, version?: number): Promise<ResolvedTool> =>
    tools.get({ workspace, key_id: id, tool, version, tool_type: "code" });

  app.post(
    `${TOOLS}/:id/invoke`,
    {
      config: { access: ["chat"], hasExactNumbers: true },
      schema: {
        operationId: "invokeTool",
        summary: "Call a published typed tool",
        params,
        body: invokeSchema,
        response: { 200: runResultSchema },
      },
    },
    async (request, reply) => {
      const { caller, params, body } = request;
      const { id: tool, version } = await resolve(caller, params.id, body.version ?? undefined);
      const job = newJob({ request_id: request.id, call: { tool, version, arguments: body.arguments } });
      return relay(reply, { json: runResultJson(toRunResult(await runForRequest(jobs, request, job))) });
    },
  );

  app.get(
    `${TOOLS}/:id/definition`,
    {
      config: { access: ["chat", "configure"] },
      schema: {
        operationId: "getToolDefinition",
        summary: "A published typed tool as an OpenAI function",
        params,
        querystring: z.object({ version: versionNumberSchema.optional() }),
        response: { 200: functionDefinitionSchema },
      },
    },
    async ({ caller, params, query }) => toFunctionDefinition(await resolve(caller, params.id, query.version)),
  );
}
