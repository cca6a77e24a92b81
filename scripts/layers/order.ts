import type { Layers } from "./folders.ts";

/**
 * What each package has in its `src`, from top to bottom. A folder or file may import only from the rows below its own,
 * types included. Every service needs an entry, and a new folder needs a place in it.
 */
export const layersByPackage: Record<string, Layers> = {
  "services/agent": [
    ["index.ts"],
    ["answer.ts"],
    ["builder"],
    ["chat"],
    ["events"],
    ["model", "steps", "tools"],
    ["dependencies.ts"],
    ["settings.ts"],
  ],
  "services/execution": [
    ["index.ts"],
    ["queue"],
    ["jobs"],
    ["containers"],
    ["tools", "environments"],
    ["files"],
    ["commands"],
    ["network"],
    ["output"],
    ["settings.ts"],
  ],
  "services/gateway": [
    ["index.ts"],
    ["routes.ts"],
    ["h2ogpte", "slng"],
    ["agents", "audit", "chat", "console", "containers", "executions", "keys", "mcp", "pools", "vault"],
    ["files", "status", "tools"],
    ["http"],
    ["gateway.ts"],
    ["access", "traffic.ts"],
    ["memory"],
    ["settings.ts"],
    ["full-disk.ts", "ports.ts"],
  ],
  "services/prompt-generation": [["index.ts"], ["worker.ts"], ["drafter.ts"], ["improver.ts"]],
  "services/registry": [
    ["index.ts"],
    ["recorder.ts", "retention.ts", "settings.ts", "tool-service.ts"],
    ["agents", "containers", "general"],
    ["files", "tools"],
    ["keys", "vault"],
    ["prompts"],
    ["audit", "objects"],
    ["history"],
    ["database", "repeat.ts", "upload-targets.ts"],
  ],
  "libs/sandbox": [
    ["index.ts"],
    ["sandboxes.ts"],
    ["self-test.ts", "templates"],
    ["sandbox"],
    ["host", "memory", "network"],
    ["policy.ts"],
    ["config.ts", "paths.ts", "protocol"],
  ],
};
