import type { Bus, ContainerRecord, JobClient } from "@toolyard/jobs";
import type { Logger } from "@toolyard/logging";
import type { ChatClient, RegistryClient, ResolvedTool } from "@toolyard/rpc";
import type { Store } from "@toolyard/store";
import type { Admission, ToolCache } from "@toolyard/tools";
import type { KeyCache } from "./access/key-cache.ts";
import type { RequestMemory } from "./memory/request-memory.ts";
import type { GatewaySettings } from "./settings.ts";
import type { Traffic } from "./traffic.ts";

/** What the routes of all ports share. */
export interface Gateway {
  settings: GatewaySettings;
  log: Logger;
  registry: RegistryClient;
  agents: ChatClient;
  store: Store;
  bus: Bus;
  jobs: JobClient;
  keys: KeyCache;
  tools: ToolCache<ResolvedTool>;
  containers: ToolCache<ContainerRecord>;
  admission: Admission;
  traffic: Traffic;
  memory: RequestMemory;
}
