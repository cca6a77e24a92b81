import type { Contract } from "../contract.ts";
import { agents } from "./agents.ts";
import { audit } from "./audit.ts";
import { chat } from "./chat.ts";
import { containers } from "./containers.ts";
import { conversations } from "./conversations.ts";
import { files } from "./files.ts";
import { health } from "./health.ts";
import { history } from "./history.ts";
import { keys } from "./keys.ts";
import { prompts } from "./prompts.ts";
import { toolRuns } from "./tool-runs.ts";
import { tools } from "./tools.ts";
import { vault } from "./vault.ts";

export type { ResolvedTool, ToolQuery } from "@toolyard/tools";
export { auditEntrySchema } from "./audit.ts";
export type { FileRecord } from "./files.ts";
export type { KeyReach, KeyRecord } from "./keys.ts";
export type { SecretRecord, SecretReference } from "./vault.ts";

export const registryContracts = {
  agents,
  audit,
  containers,
  conversations,
  files,
  health,
  history,
  keys,
  prompts,
  toolRuns,
  tools,
  vault,
};

export const internalContracts: Contract[] = [...Object.values(registryContracts), chat];
