import type { ContainerRecord } from "@toolyard/jobs";
import type { ResolvedTool, ToolQuery } from "../resolved.ts";
import type { ToolCache } from "../tool-cache.ts";

interface Key {
  workspace: string;
  key_id: string;
}

export type ToolReference = Omit<ToolQuery, keyof Key>;
export type FoundTool = Pick<ResolvedTool, "id" | "name" | "version" | "pool">;

/** How a service finds what a job names. Each function throws if the thing is missing, or is not for this key. */
export interface Lookups {
  requireFiles(key: Key, ids: string[]): Promise<unknown>;
  /** An executor gives nothing, since the registry makes the same check when it leases the container. */
  findContainer(key: Key, id: string): Promise<ContainerRecord | undefined>;
  findTool(key: Key, reference: ToolReference): Promise<FoundTool>;
}

/** For a service that asks the registry, and keeps its answers about tools and containers. */
export function registryLookups(
  { files }: { files: { GetFiles(request: Key & { ids: string[] }): Promise<unknown> } },
  tools: ToolCache<ResolvedTool>,
  containers: ToolCache<ContainerRecord>,
): Lookups {
  return {
    requireFiles: (key, ids) => files.GetFiles({ ...key, ids }),
    findContainer: (key, id) => containers.get({ ...key, tool: id }),
    findTool: (key, reference) => tools.get({ ...key, ...reference }),
  };
}

function unexpected(): never {
  throw new TypeError("a service's own job names something that the service cannot look up");
}

/** For a service whose jobs name no files, container or tool. */
export const noLookups: Lookups = { requireFiles: unexpected, findContainer: unexpected, findTool: unexpected };
