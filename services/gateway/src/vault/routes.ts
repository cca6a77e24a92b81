import type { SecretRecord, SecretReference } from "@toolyard/rpc";
import { secretNameSchema, secretValueSchema } from "@toolyard/tools";
import { z } from "zod";
import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";

const SECRETS = "/v1/agents/secrets";
const config = { access: ["configure"] } as const;
const params = z.object({ name: z.string().max(200) });
const description = z.string().max(2000).optional();

const newSecretSchema = z.strictObject({
  name: secretNameSchema,
  kind: z.enum(["secret", "variable"]).default("secret").describe("A variable's value can be read; a secret's cannot"),
  value: secretValueSchema,
  description,
});

const secretSchema = z.object({
  id: z.string(),
  organisation_id: z.string(),
  name: z.string(),
  kind: z.string(),
  description: z.string(),
  value: z.string().nullable(),
  has_value: z.boolean(),
  is_managed: z.boolean(),
  revision: z.int(),
  created_by: z.string().describe("The owner"),
  last_rotated_by: z.string().nullable(),
  last_rotated_at: z.string().nullable(),
  created_at: z.string(),
  updated_at: z.string(),
});

const referenceSchema = z.object({
  resource_id: z.string(),
  resource_type: z.literal("tool"),
  resource_name: z.string(),
  classification: z.enum(["draft", "published"]),
  location: z.string(),
  blocks_delete: z.boolean(),
});

export function vaultRoutes(app: App, { registry: { vault } }: Gateway): void {
  const response = { 200: secretSchema };

  app.post(
    SECRETS,
    {
      config,
      schema: {
        operationId: "createSecret",
        summary: "Store a secret or a variable",
        body: newSecretSchema,
        response: { 201: secretSchema },
      },
    },
    async ({ caller, body }, reply) =>
      reply.code(201).send(toView(caller, await vault.CreateSecret({ caller, ...body }))),
  );

  app.get(
    SECRETS,
    {
      config,
      schema: {
        operationId: "listSecrets",
        summary: "List secrets and variables",
        response: { 200: z.array(secretSchema) },
      },
    },
    async ({ caller }) => (await vault.ListSecrets({ caller })).secrets.map((secret) => toView(caller, secret)),
  );

  app.get(
    `${SECRETS}/:name`,
    {
      config,
      schema: { operationId: "getSecret", summary: "Describe a secret, or read a variable", params, response },
    },
    async ({ caller, params }) => toView(caller, await vault.GetSecret({ caller, ...params })),
  );

  app.patch(
    `${SECRETS}/:name`,
    {
      config,
      schema: {
        operationId: "updateSecret",
        summary: "Change a value or a description",
        params,
        body: z.strictObject({
          value: secretValueSchema.optional(),
          description,
          expected_revision: z.int32().optional().describe("Refuses the request if the value has changed since"),
        }),
        response,
      },
    },
    async ({ caller, params, body }) => toView(caller, await vault.UpdateSecret({ caller, ...params, ...body })),
  );

  app.delete(
    `${SECRETS}/:name`,
    {
      config,
      schema: { operationId: "deleteSecret", summary: "Delete a secret that is not in use", params, response },
    },
    async ({ caller, params }) => toView(caller, await vault.DeleteSecret({ caller, ...params })),
  );

  app.get(
    `${SECRETS}/:name/references`,
    {
      config,
      schema: {
        operationId: "listSecretReferences",
        summary: "List what uses a secret",
        params,
        response: { 200: z.array(referenceSchema) },
      },
    },
    async ({ caller, params }) => (await vault.ListReferences({ caller, ...params })).references.map(toReference),
  );
}

function toView({ workspace }: { workspace: string }, secret: SecretRecord): z.input<typeof secretSchema> {
  const { value = null, last_rotated_by = null, last_rotated_at = null, label, is_shared, ...fields } = secret;
  return {
    ...fields,
    value,
    last_rotated_by,
    last_rotated_at,
    organisation_id: workspace,
    has_value: true,
    is_managed: false,
  };
}

function toReference({ tool_id, tool_name, version }: SecretReference): z.input<typeof referenceSchema> {
  return {
    resource_id: tool_id,
    resource_type: "tool",
    resource_name: tool_name,
    classification: version ? "published" : "draft",
    location: version ? `version ${version}` : "draft",
    blocks_delete: true,
  };
}
