import type { Agent } from "@toolyard/agents";
import type { Bus, ContainerRecord, JobClient } from "@toolyard/jobs";
import type { Logger } from "@toolyard/logging";
import type { Model } from "@toolyard/models";
import type { RegistryClient, ResolvedTool } from "@toolyard/rpc";
import type { Admission, ToolCache } from "@toolyard/tools";
import type { AgentSettings } from "./settings.ts";

/** What all chats of an agent service share. */
export interface Dependencies {
  settings: AgentSettings;
  log: Logger;
  registry: RegistryClient;
  bus: Bus;
  jobs: JobClient;
  admission: Admission;
  model: Model | undefined;
  tools: ToolCache<ResolvedTool>;
  containers: ToolCache<ContainerRecord>;
  defaultTools: ToolCache<{ tools: ResolvedTool[]; next: string }>;
  allTools: Dependencies["defaultTools"];
  /** The query's `tool` holds the agent's id or name. */
  agents: ToolCache<Agent>;
}
