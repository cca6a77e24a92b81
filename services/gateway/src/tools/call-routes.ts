import { parseExact } from "@toolyard/exact-json";
import { callSchema, newJob } from "@toolyard/jobs";
import { functionDefinitionSchema, runResultSchema, toFunctionDefinition, toRunResult } from "@toolyard/tools";
import { z } from "zod";
import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";
import { runForRequest } from "../http/jobs.ts";
import { toolParams as params, sendRunResult, TOOLS, versionNumberSchema } from "./shared.ts";

const invokeSchema = z.strictObject({
  arguments: callSchema.shape.arguments,
  version: callSchema.shape.version.nullable(),
});

export function callRoutes(app: App, gateway: Gateway): void {
  app.post(
    `${TOOLS}/:id/invoke`,
    {
      config: { access: ["chat"], readJson: parseExact },
      schema: {
        operationId: "invokeTool",
        summary: "Call a published typed tool",
        params,
        body: invokeSchema,
        response: { 200: runResultSchema },
      },
    },
    async (request, reply) => {
      const { params, body } = request;
      const job = newJob({
        kind: "call",
        request_id: request.id,
        call: { tool: params.id, version: body.version ?? undefined, arguments: body.arguments },
      });
      return sendRunResult(reply, toRunResult(await runForRequest(gateway, request, { job })));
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
    async ({ caller: { workspace, id: key_id }, params, query: { version } }) =>
      toFunctionDefinition(await gateway.tools.get({ workspace, key_id, tool: params.id, version, tool_type: "code" })),
  );
}
