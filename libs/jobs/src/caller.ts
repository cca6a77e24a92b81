import { ToolyardError } from "@toolyard/errors";
import { z } from "zod";

/** The key on whose behalf a request is made. The gateway has checked it and its scopes. */
export const callerSchema = z.object({
  id: z.string(),
  workspace: z.string(),
  owner: z.string(),
  scopes: z.array(z.string()),
});
export type Caller = z.output<typeof callerSchema>;

export const SCOPES = ["execute", "chat", "configure", "admin"] as const;
export type Scope = (typeof SCOPES)[number];

/** The workspace of the keys that settings hold. */
export const DEFAULT_WORKSPACE = "default";

export function requireScope(caller: Pick<Caller, "scopes">, anyOf: readonly Scope[]): void {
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
