/** Masking stops only accidents: whoever can change the code beside a secret can read it. So access needs consent. */
import { ToolyardError } from "@toolyard/errors";
import { type Caller, isAdmin, ownsOrAdministers } from "@toolyard/rpc";
import type { SecretDocument, Vault } from "../vault/vault.ts";
import { type Content, contentHash, type Grant } from "./documents.ts";

interface Granted {
  content: Content;
  grants: Grant[];
}

/**
 * The grants after an edit. Changing what runs suspends other people's. Secrets are given only by naming them in the
 * request, so that fixing a description never approves someone else's code.
 */
export async function grantsAfterEdit(
  vault: Vault,
  caller: Caller,
  before: Granted | undefined,
  after: Content,
  named: string[] = [],
): Promise<Grant[]> {
  const isSameCode = before && contentHash(before.content) === contentHash(after);
  const kept = (before?.grants ?? []).filter(
    ({ name, owner }) => after.declared_secrets.includes(name) && (isSameCode || ownsOrAdministers(caller, owner)),
  );
  const grants = new Map(kept.map((grant) => [grant.name, grant]));
  const existing = await vault.named(caller.workspace, "secret", named);
  for (const name of named) {
    const secret = existing.get(name);
    if (!secret || ownsOrAdministers(caller, secret.owner)) {
      grants.set(name, { name, owner: caller.owner, is_admin: isAdmin(caller) });
    } else if (!before?.content.declared_secrets.includes(name)) {
      const message = `Only its owner (${secret.owner}) or an admin can give ${name} to a tool.`;
      throw new ToolyardError("forbidden", message, { param: "declared_secrets" });
    }
  }
  // An admin's consent does not pass to a key of the same owner that lacks the scope.
  const isWeakened = !isSameCode && !isAdmin(caller);
  return [...grants.values()].map((grant) => (isWeakened ? { ...grant, is_admin: false } : grant));
}

export interface SecretStanding {
  granted: SecretDocument[];
  missing: string[];
  suspended: string[];
}

export async function secretStanding(
  vault: Vault,
  workspace: string,
  { content, grants }: Granted,
): Promise<SecretStanding> {
  const existing = await vault.named(workspace, "secret", content.declared_secrets);
  const isGranted = (secret: SecretDocument): boolean =>
    grants.some((grant) => grant.name === secret.name && (grant.is_admin || grant.owner === secret.owner));
  const secrets = [...existing.values()];
  return {
    granted: secrets.filter(isGranted),
    missing: content.declared_secrets.filter((name) => !existing.has(name)),
    suspended: secrets.filter((secret) => !isGranted(secret)).map(({ name }) => name),
  };
}
