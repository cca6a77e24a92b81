import { ToolyardError } from "@toolyard/errors";
import type { JobClient } from "@toolyard/jobs";
import type { Caller } from "@toolyard/rpc";
import type { SourceLimits } from "@toolyard/sources";
import type { AgentStore } from "./agents/agent-store.ts";
import type { Outbox } from "./audit/outbox.ts";
import type { StoredObjects } from "./objects/stored-objects.ts";
import type { PromptDrafts } from "./prompts/prompt-drafts.ts";
import type { ToolStore } from "./tools/tool-store.ts";
import type { Vault } from "./vault/vault.ts";

/** What the services for agents, tools and secrets share. */
export interface Registry {
  agents: AgentStore;
  tools: ToolStore;
  vault: Vault;
  objects: StoredObjects;
  outbox: Outbox;
  jobs: JobClient;
  prompts: PromptDrafts;
  limits: SourceLimits;
}

export function document(value: unknown): { json: string } {
  return { json: JSON.stringify(value) };
}

export function callerOf({ caller }: { caller: Caller | null }): Caller {
  if (!caller) throw new ToolyardError("invalid_request", "The call names no caller.");
  return caller;
}
