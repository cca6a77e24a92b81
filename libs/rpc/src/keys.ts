import { hash } from "node:crypto";

export * from "@toolyard/jobs/caller";

/** What the registry stores and is asked for. A fast hash will do, since generated keys are 256 random bits. */
export function hashKey(secret: string): string {
  return hash("sha256", secret);
}
