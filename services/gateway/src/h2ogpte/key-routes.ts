/** h2oGPTe's keys are the vault's secrets. Their free-form names are kept as labels. */
import { ToolyardError } from "@toolyard/errors";
import { randomHex } from "@toolyard/jobs";
import { type Caller, ownsOrAdministers, type SecretRecord } from "@toolyard/rpc";
import { secretNameSchema, secretValueSchema } from "@toolyard/tools";
import { z } from "zod";
import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";
import { AGENTS, config, idsOf, idsParams } from "./shared.ts";

const KEYS = `${AGENTS}/keys`;

const newKeySchema = z.object({
  name: z.string().min(1).max(200),
  type: z.enum(["private", "shared"]).describe("Others see a shared key listed; only its owner can give it to a tool"),
  value: secretValueSchema,
  description: z.string().max(2000).optional(),
});

const keySchema = newKeySchema.omit({ value: true }).extend({
  id: z.string(),
  created_at: z.string(),
  updated_at: z.string(),
  owner_email: z.string(),
});

export function agentKeyRoutes(app: App, { registry: { vault } }: Gateway): void {
  const response = { 200: keySchema };

  app.post(
    KEYS,
    { config, schema: { operationId: "createAgentKey", summary: "Store a key", body: newKeySchema, response } },
    async ({ caller, body }) => {
      const create = async (name: string): Promise<z.input<typeof keySchema>> =>
        toKey(await vault.CreateSecret({ caller, name, kind: "secret", ...toChanges(body) }));
      if (!secretNameSchema.safeParse(body.name).success) return create(vaultNameLike(body.name));
      return create(body.name).catch((error: unknown) => {
        // Keys may share a name; secrets may not.
        if (error instanceof ToolyardError && error.code === "conflict") return create(vaultNameLike(body.name));
        throw error;
      });
    },
  );

  app.get(
    KEYS,
    {
      config,
      schema: {
        operationId: "listAgentKeys",
        summary: "List your keys and shared ones",
        response: { 200: z.array(keySchema) },
      },
    },
    async ({ caller }) =>
      (await listKeys(vault, caller))
        .filter((key) => key.is_shared || ownsOrAdministers(caller, key.created_by))
        .map(toKey),
  );

  app.post(
    `${KEYS}/:id`,
    {
      config,
      schema: {
        operationId: "updateAgentKey",
        summary: "Change a key",
        params: z.object({ id: z.string() }),
        body: newKeySchema.partial(),
        response,
      },
    },
    async ({ caller, params, body }) => {
      const { name } = keyWithId(await listKeys(vault, caller), params.id);
      return toKey(await vault.UpdateSecret({ caller, name, ...toChanges(body) }));
    },
  );

  app.delete(
    `${KEYS}/:id`,
    {
      config,
      schema: {
        operationId: "deleteAgentKeys",
        summary: "Delete keys that no tool uses",
        params: idsParams,
        response: { 204: z.undefined() },
      },
    },
    async ({ caller, params }, reply) => {
      const keys = await listKeys(vault, caller);
      for (const { name } of idsOf(params).map((id) => keyWithId(keys, id))) await vault.DeleteSecret({ caller, name });
      return reply.code(204).send();
    },
  );
}

export async function listKeys(vault: Gateway["registry"]["vault"], caller: Caller): Promise<SecretRecord[]> {
  return (await vault.ListSecrets({ caller })).secrets.filter(({ kind }) => kind === "secret");
}

export function keyWithId(keys: SecretRecord[], id: string): SecretRecord {
  const key = keys.find((key) => key.id === id);
  if (!key) throw new ToolyardError("not_found", `No key has the id "${id}".`);
  return key;
}

function vaultNameLike(label: string): string {
  const words = label.toUpperCase().match(/[A-Z0-9]+/g) ?? [];
  return `${["KEY", ...words].join("_").slice(0, 50)}_${randomHex().slice(0, 8).toUpperCase()}`;
}

type KeyChanges = z.output<ReturnType<typeof newKeySchema.partial>>;

function toChanges({ name, type, value, description }: KeyChanges): object {
  return { label: name, is_shared: type && type === "shared", value, description };
}

function toKey(secret: SecretRecord): z.input<typeof keySchema> {
  const { id, description, created_at, updated_at } = secret;
  return {
    id,
    name: secret.label ?? secret.name,
    type: secret.is_shared ? "shared" : "private",
    description,
    created_at,
    updated_at,
    owner_email: secret.created_by,
  };
}
