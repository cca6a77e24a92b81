import { ToolyardError } from "@toolyard/errors";
import {
  type Caller,
  ownsOrAdministers,
  type RegistryHandlers,
  type SecretRecord,
  type SecretReference,
} from "@toolyard/rpc";
import type { Outbox } from "../audit/outbox.ts";
import type { SecretDocument, Vault } from "./vault.ts";

const MOST_NAMED_USES = 5;

interface Dependencies {
  vault: Vault;
  outbox: Outbox;
  tools: { usesOfSecret(workspace: string, name: string): Promise<SecretReference[]> };
}

export function vaultService({ vault, tools, outbox }: Dependencies): RegistryHandlers["vault"] {
  const toRecord = (secret: SecretDocument): SecretRecord => ({
    id: secret._id,
    name: secret.name,
    kind: secret.kind,
    description: secret.description,
    label: secret.label,
    is_shared: secret.is_shared ?? false,
    value: secret.kind === "variable" ? vault.reveal(secret) : undefined,
    revision: secret.revision,
    created_by: secret.owner,
    last_rotated_by: secret.rotated?.by,
    last_rotated_at: secret.rotated?.at.toISOString(),
    created_at: secret.created_at.toISOString(),
    updated_at: secret.updated_at.toISOString(),
  });

  async function findOwn(caller: Caller, name: string): Promise<SecretDocument> {
    const secret = await vault.get(caller.workspace, name);
    if (ownsOrAdministers(caller, secret.owner)) return secret;
    throw new ToolyardError("forbidden", `Only its owner (${secret.owner}) or an admin can change ${name}.`);
  }

  async function changed(secret: SecretDocument): Promise<SecretRecord> {
    await outbox.flush("secrets", secret);
    return toRecord(secret);
  }

  return {
    async CreateSecret({ caller, name, kind, ...given }) {
      return changed(await vault.create(caller, name, kind, given));
    },

    async UpdateSecret({ caller, name, ...changes }) {
      return changed(await vault.update(caller, await findOwn(caller, name), changes));
    },

    async GetSecret({ caller, name }) {
      return toRecord(await vault.get(caller.workspace, name));
    },

    async ListSecrets({ caller }) {
      return { secrets: (await vault.list(caller.workspace)).map(toRecord) };
    },

    async DeleteSecret({ caller, name }) {
      const secret = await findOwn(caller, name);
      const uses = (await tools.usesOfSecret(caller.workspace, secret.name)).map(
        ({ tool_name, version }) => `${tool_name} (${version ? `version ${version}` : "draft"})`,
      );
      if (uses.length > 0) {
        const more = uses.length > MOST_NAMED_USES ? ` and ${uses.length - MOST_NAMED_USES} more` : "";
        throw new ToolyardError(
          "conflict",
          `${secret.name} is in use by ${uses.slice(0, MOST_NAMED_USES).join(", ")}${more}.`,
        );
      }
      return changed(await vault.remove(caller, secret));
    },

    async ListReferences({ caller, name: asked }) {
      const { workspace, name } = await vault.get(caller.workspace, asked);
      return { references: await tools.usesOfSecret(workspace, name) };
    },
  };
}
