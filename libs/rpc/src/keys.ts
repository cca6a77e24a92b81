import { hash } from "node:crypto";
import { ToolyardError } from "@toolyard/errors";
import type { Caller } from "./contracts/fields.ts";

export const SCOPES = ["execute", "chat", "configure", "admin"] as const;
export type Scope = (typeof SCOPES)[number];

/** The workspace of the keys that settings hold. */
export const DEFAULT_WORKSPACE = "default";

/** What the registry stores and is asked for. A fast hash will do, since generated keys are 256 random bits. */
export function hashKey(secret: string): string {
  return hash("sha256", secret);
}

export function requireScope(caller: Caller, anyOf: readonly Scope[]): void {
  if (anyOf.some((scope) => caller.scopes.includes(scope))) return;
  const needed = anyOf.map((scope) => `"${scope}"`).join(" or ");
  throw new ToolyardError("forbidden", `This needs a key with the scope ${needed}.`);
}

export function isAdmin(caller: Pick<Caller, "scopes">): boolean {
  return caller.scopes.includes("admin");
}

export function ownsOrAdministers(caller: Caller, owner: string): boolean {
  return caller.owner === owner || isAdmin(caller);
}

/** A key that can only call tools sees only its own jobs. */
export function seesOthersJobs(caller: Pick<Caller, "scopes">): boolean {
  return caller.scopes.includes("execute") || isAdmin(caller);
}

/** An admin of the default workspace runs the whole installation. One of another workspace stays inside it. */
export function isOperator(caller: Caller): boolean {
  return isAdmin(caller) && caller.workspace === DEFAULT_WORKSPACE;
}
