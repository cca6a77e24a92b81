import { hash } from "node:crypto";

export const SCOPES = ["execute", "chat", "configure", "admin"] as const;
export type Scope = (typeof SCOPES)[number];

/** The workspace of the keys that settings hold. */
export const DEFAULT_WORKSPACE = "default";

/** What the registry stores and is asked for. A fast hash will do, since generated keys are 256 random bits. */
export function hashKey(secret: string): string {
  return hash("sha256", secret);
}
