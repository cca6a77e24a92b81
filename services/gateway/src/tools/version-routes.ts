import {
  expectedRevisionText,
  JOB_DEADLINE,
  publishResultSchema,
  toolDetailSchema,
  toolRowSchema,
  versionSchema,
} from "@toolyard/tools";
import { z } from "zod";
import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";
import { parseInput } from "../http/validation.ts";
import { configure as config, toolParams as params, TOOLS, versionParams } from "./shared.ts";

const querystring = z.object({ expected_revision: expectedRevisionText });
const bodySchema = z.object({ expected_revision: z.int32().optional() }).nullish();

/** These routes need no body, but a revision that is sent in one, as for a PATCH, must not be passed over. */
function expectedRevisionOf(query: z.output<typeof querystring>, body: unknown): number | undefined {
  return query.expected_revision ?? parseInput(bodySchema, body)?.expected_revision;
}

export function versionRoutes(app: App, { registry: { tools } }: Gateway): void {
  app.post(
    `${TOOLS}/:id/publish`,
    {
      config,
      schema: {
        operationId: "publishTool",
        summary: "Publish the draft as a new, live version",
        params,
        querystring,
        response: { 200: publishResultSchema, 409: publishResultSchema },
      },
    },
    async ({ caller, params: { id }, query, body }, reply) => {
      const expected_revision = expectedRevisionOf(query, body);
      const result = await tools.PublishTool({ caller, tool: id, expected_revision });
      return reply.code(result.published ? 200 : 409).send(result);
    },
  );

  app.post(
    `${TOOLS}/:id/rollback`,
    {
      config,
      schema: {
        operationId: "rollBackTool",
        summary: "Make another version live",
        params,
        body: z.strictObject({ version: z.int().positive().max(1e9) }),
        response: { 200: toolDetailSchema },
      },
    },
    ({ caller, params: { id }, body }) => tools.MakeVersionLive({ caller, tool: id, ...body }),
  );

  app.get(
    `${TOOLS}/:id/versions`,
    {
      config,
      schema: {
        operationId: "listVersions",
        summary: "List versions, newest first",
        params,
        response: { 200: z.array(versionSchema) },
      },
    },
    async ({ caller, params: { id } }) => (await tools.ListVersions({ caller, tool: id })).versions,
  );

  app.post(
    `${TOOLS}/:id/versions/:version/restore`,
    {
      config,
      schema: {
        operationId: "restoreDraft",
        summary: "Replace the draft with a version",
        params: versionParams,
        querystring,
        response: { 200: toolDetailSchema },
      },
    },
    async ({ caller, params: { id, version }, query, body }) => {
      const expected_revision = expectedRevisionOf(query, body);
      return tools.RestoreDraft({ caller, tool: id, version, expected_revision }, JOB_DEADLINE);
    },
  );

  const byVersion = [
    ["GET", "GetVersion", "getVersion", "Read a version", versionSchema],
    ["DELETE", "DeleteVersion", "deleteVersion", "Delete a version that is not in use", toolRowSchema],
  ] as const;
  for (const [method, rpc, operationId, summary, answer] of byVersion) {
    app.route({
      method,
      url: `${TOOLS}/:id/versions/:version`,
      config,
      schema: { operationId, summary, params: versionParams, response: { 200: answer } },
      handler: ({ caller, params: { id, version } }) => tools[rpc]({ caller, tool: id, version }),
    });
  }
}
