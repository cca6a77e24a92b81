import { ToolyardError } from "@toolyard/errors";
import { tokenSchema } from "@toolyard/jobs";
import { DEFAULT_WORKSPACE, isOperator, type KeyReach, type KeyRecord, SCOPES } from "@toolyard/rpc";
import { z } from "zod";
import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";
import { listOf } from "../http/validation.ts";

/** The year 9999. A larger number is a time in milliseconds. */
const LAST_SECOND = 253_402_300_799;
const EXPIRY_FORMS = "seconds since 1970, or a time such as 2030-01-31T12:00:00Z";

const expirySchema = z
  .union([z.number(), z.iso.datetime({ offset: true, error: `must be ${EXPIRY_FORMS}` })], `must be ${EXPIRY_FORMS}`)
  .transform((time) => Math.floor(typeof time === "string" ? Date.parse(time) / 1000 : time))
  .refine((seconds) => seconds <= LAST_SECOND, `must be ${EXPIRY_FORMS}`)
  .refine((seconds) => seconds * 1000 > Date.now(), "must be in the future");

// Strict, since a misspelt `expires_at` or `workspace` would make a key that reaches further than was meant.
const newKeySchema = z.strictObject({
  name: z.string().min(1).max(200),
  workspace: tokenSchema.optional().describe("By default, the caller's"),
  owner: z.string().min(1).max(200).optional().describe("Who the key acts as. By default, its own id"),
  scopes: listOf(z.enum(SCOPES), 16).refine((scopes) => scopes.length > 0, "must hold at least one scope"),
  expires_at: expirySchema.nullish().describe(`In ${EXPIRY_FORMS}`),
});

const keySchema = z.object({
  id: z.string(),
  object: z.literal("key"),
  name: z.string(),
  workspace: z.string(),
  owner: z.string(),
  scopes: z.array(z.string()),
  created_at: z.int(),
  expires_at: z.int().nullable(),
  last_used_at: z.int().nullable().describe("Up to 30 seconds behind"),
  setting: z.string().nullable().describe("The setting that holds the key, if one does"),
});

export function keyRoutes(app: App, { registry, keys }: Gateway): void {
  const config = { access: ["admin"] } as const;

  app.post(
    "/v1/keys",
    {
      config,
      schema: {
        operationId: "createKey",
        summary: "Make a key, which is shown only this once",
        body: newKeySchema,
        response: { 200: keySchema.extend({ key: z.string() }) },
      },
    },
    async ({ caller, body }, reply) => {
      const { name, owner, workspace = caller.workspace } = body;
      if (workspace !== caller.workspace && !reachOf(caller).every_workspace) {
        const message = `Only an admin key of the workspace "${DEFAULT_WORKSPACE}" can make keys for other workspaces.`;
        throw new ToolyardError("forbidden", message, { param: "workspace" });
      }
      const scopes = [...new Set(body.scopes)];
      const made = await registry.keys.CreateKey({
        name,
        workspace,
        owner,
        scopes,
        caller,
        expires_at: body.expires_at ?? undefined,
      });
      reply.header("cache-control", "no-store");
      return { ...toKeyObject(made.key as KeyRecord), key: made.secret };
    },
  );

  app.get(
    "/v1/keys",
    {
      config,
      schema: {
        operationId: "listKeys",
        summary: "List the keys that have not been revoked, newest first",
        response: { 200: z.object({ object: z.literal("list"), data: z.array(keySchema) }) },
      },
    },
    async ({ caller }) => {
      const listed = await registry.keys.ListKeys({ reach: reachOf(caller) });
      return { object: "list" as const, data: listed.keys.map(toKeyObject) };
    },
  );

  app.delete(
    "/v1/keys/:id",
    {
      config,
      schema: {
        operationId: "revokeKey",
        summary: "Revoke a key",
        params: z.object({ id: z.string() }),
        response: { 200: z.object({ id: z.string(), object: z.literal("key"), deleted: z.boolean() }) },
      },
    },
    async ({ caller, params: { id } }) => {
      await registry.keys.RevokeKey({ reach: reachOf(caller), id, caller });
      // The registry's event could arrive after this caller's next request.
      keys.clear();
      return { id, object: "key" as const, deleted: true };
    },
  );
}

function reachOf(caller: KeyRecord): KeyReach {
  return { workspace: caller.workspace, every_workspace: isOperator(caller) };
}

function toKeyObject({ expires_at, last_used_at, setting, ...key }: KeyRecord): z.input<typeof keySchema> {
  const { id, name, workspace, owner, scopes, created_at } = key;
  const optional = { expires_at: expires_at ?? null, last_used_at: last_used_at ?? null, setting: setting ?? null };
  return { id, object: "key", name, workspace, owner, scopes, created_at, ...optional };
}
