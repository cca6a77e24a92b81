import { jsonObjectSchema } from "@toolyard/exact-json";
import {
  JOB_DEADLINE,
  newToolSchema,
  runResultSchema,
  toolChangesSchema,
  toolDetailSchema,
  toolRowSchema,
  toolTypeSchema,
} from "@toolyard/tools";
import { z } from "zod";
import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";
import { offsetPageSchema } from "../http/pages.ts";
import { configure as config, toolParams as params, sendRunResult, TOOLS } from "./shared.ts";

const listQuerySchema = offsetPageSchema.extend({
  name: z
    .union([z.string(), z.array(z.string()).max(200)])
    .default([])
    .describe("An exact name; may be repeated"),
  search: z.string().max(200).optional().describe("Part of a name or a description"),
  tool_type: toolTypeSchema.optional(),
  published: z.stringbool().optional().describe("Whether it has a live version"),
  enable_by_default: z.stringbool().optional(),
  deleted: z.stringbool().default(false).describe("Lists the tools that can still be restored"),
});

const testSchema = z.strictObject({
  sample_input: jsonObjectSchema.default({}),
  confirm_side_effects: z.boolean().optional().describe("Accepted for SLNG's clients; it has no effect"),
});

export function draftRoutes(app: App, { registry: { tools } }: Gateway): void {
  const response = { 200: toolDetailSchema };

  app.post(
    TOOLS,
    {
      config,
      schema: {
        operationId: "createTool",
        summary: "Make a draft",
        body: newToolSchema,
        response: { 201: toolDetailSchema },
      },
    },
    async ({ caller, body }, reply) =>
      reply.code(201).send(await tools.CreateTool({ caller, fields: body }, JOB_DEADLINE)),
  );

  app.get(
    TOOLS,
    {
      config: { access: ["configure", "chat", "execute"] },
      schema: {
        operationId: "listTools",
        summary: "List tools by name",
        querystring: listQuerySchema,
        response: { 200: z.array(toolRowSchema) },
      },
    },
    async ({ caller, query }) => (await tools.ListTools({ caller, ...query, names: [query.name].flat() })).tools,
  );

  app.get(
    `${TOOLS}/:id`,
    { config, schema: { operationId: "getTool", summary: "Read a draft and its gates", params, response } },
    ({ caller, params: { id } }) => tools.GetTool({ caller, tool: id }),
  );

  app.patch(
    `${TOOLS}/:id`,
    {
      config,
      schema: { operationId: "updateTool", summary: "Edit a draft", params, body: toolChangesSchema, response },
    },
    ({ caller, params: { id }, body }) => tools.UpdateTool({ caller, tool: id, changes: body }, JOB_DEADLINE),
  );

  app.delete(
    `${TOOLS}/:id`,
    {
      config,
      schema: {
        operationId: "deleteTool",
        summary: "Delete a tool; it can be restored for 30 days",
        params,
        response: { 200: toolRowSchema },
      },
    },
    ({ caller, params: { id } }) => tools.DeleteTool({ caller, tool: id }),
  );

  app.post(
    `${TOOLS}/:id/restore`,
    {
      config,
      schema: { operationId: "restoreTool", summary: "Bring a deleted tool back, by its id", params, response },
    },
    ({ caller, params: { id } }) => tools.RestoreTool({ caller, tool: id }),
  );

  app.post(
    `${TOOLS}/:id/run`,
    {
      config,
      schema: {
        operationId: "testTool",
        summary: "Test a draft",
        params,
        body: testSchema.default({ sample_input: {} }),
        response: { 200: runResultSchema },
      },
    },
    async ({ caller, params: { id }, body, exchange }, reply) => {
      exchange.codeMayHaveRun = true;
      return sendRunResult(
        reply,
        await tools.TestTool({ caller, tool: id, arguments: body.sample_input }, JOB_DEADLINE),
      );
    },
  );
}
