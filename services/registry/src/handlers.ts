/** What the handlers of all gRPC services have in common. */
import { ToolyardError } from "@toolyard/errors";
import type { Caller } from "@toolyard/rpc";

export function document(value: unknown): { json: string } {
  return { json: JSON.stringify(value) };
}

export function callerOf({ caller }: { caller: Caller | null }): Caller {
  if (!caller) throw new ToolyardError("invalid_request", "The call names no caller.");
  return caller;
}
