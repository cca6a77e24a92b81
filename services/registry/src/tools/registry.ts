import type { JobClient } from "@toolyard/jobs";
import type { SourceLimits } from "@toolyard/sources";
import type { Outbox } from "../audit/outbox.ts";
import type { StoredObjects } from "../objects/stored-objects.ts";
import type { PromptDrafts } from "../prompts/prompt-drafts.ts";
import type { Vault } from "../vault/vault.ts";
import type { ToolStore } from "./tool-store.ts";

/** The parts of the registry that work on tools needs. */
export interface Registry {
  /** A tool, or a version of it, cannot be deleted while an agent has it. */
  agents: { refuseIfAttached(toolId: string, version?: number): Promise<void> };
  tools: ToolStore;
  vault: Vault;
  objects: StoredObjects;
  outbox: Outbox;
  jobs: JobClient;
  prompts: PromptDrafts;
  limits: SourceLimits;
}
