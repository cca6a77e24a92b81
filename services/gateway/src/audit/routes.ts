import { jsonObjectSchema } from "@toolyard/exact-json";
import { auditEntrySchema } from "@toolyard/rpc";
import { z } from "zod";
import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";
import { pageSchema, toPage } from "../http/pages.ts";

const timeSchema = z.iso.datetime({ offset: true }).transform(Date.parse).optional();
const filter = z.string().max(256).optional();

const querySchema = z.object({
  limit: z.coerce.number().int().min(1).max(1000).default(100),
  after: filter.describe("The `last_id` of the page before"),
  action: filter.describe("Such as `tool.published` or `execution.finished`"),
  key_id: filter,
  target: filter.describe("The id or name of a tool, secret, key, file or execution"),
  since: timeSchema,
  until: timeSchema,
});

const entrySchema = auditEntrySchema.extend({ details: jsonObjectSchema });

export function auditRoutes(app: App, { registry }: Gateway): void {
  app.get(
    "/v1/audit",
    {
      config: { access: ["admin"] },
      schema: {
        operationId: "listAudit",
        summary: "The workspace's changes and runs, newest first",
        querystring: querySchema,
        response: { 200: pageSchema(entrySchema) },
      },
    },
    async ({ caller, query }) => {
      const { entries, has_more } = await registry.audit.ListAudit({ caller, ...query });
      return toPage(entries, has_more);
    },
  );
}
