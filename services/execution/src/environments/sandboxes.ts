import type { Logger } from "@toolyard/logging";
import { type Host, Sandboxes } from "@toolyard/sandbox";
import { GiB, machineMemoryBytes } from "@toolyard/settings";
import type { Store } from "@toolyard/store";
import { metrics } from "@toolyard/telemetry";
import type { SandboxSettings } from "../settings.ts";
import { prepareDefaultEnvironment } from "./default-environment.ts";
import { EnvironmentCache } from "./environment-cache.ts";

export function hostOf(settings: SandboxSettings): Host {
  return {
    runtime: settings.TOOLYARD_RUNTIME,
    uid: settings.TOOLYARD_SANDBOX_UID,
    folderBytes: settings.TOOLYARD_JOB_FOLDER_BYTES,
  };
}

/** A third of what the services and their servers leave. Jobs need the rest. */
function defaultTemplateMemoryBytes(): number {
  return Math.min(2 * GiB, (machineMemoryBytes() - GiB) / 3);
}

/** Sandboxes that have the default packages, and can have a tool's. */
export async function startSandboxes(
  settings: SandboxSettings,
  store: Store,
  log: Logger,
  resources: AsyncDisposableStack,
): Promise<Sandboxes> {
  const sandboxes = await Sandboxes.start({
    ...hostOf(settings),
    cache: settings.TOOLYARD_CACHE,
    packages: await prepareDefaultEnvironment(settings, log),
    environments: resources.use(await EnvironmentCache.open(settings, store)),
    certificates: settings.SSL_CERT_FILE,
    memoryBytes: settings.TOOLYARD_JOB_MEMORY_BYTES,
    processes: settings.TOOLYARD_JOB_PROCESSES,
    templateMemoryBytes: settings.TOOLYARD_TEMPLATE_MEMORY_BYTES ?? defaultTemplateMemoryBytes(),
    useCgroups: settings.TOOLYARD_USE_CGROUPS,
    log,
    onOpen: (hadSpare) => metrics?.countSpare(hadSpare),
  });
  resources.use(sandboxes);
  for (const entry of settings.TOOLYARD_PRELOAD.split(","))
    await sandboxes.preload(entry.split("+").map((name) => name.trim()));
  return sandboxes;
}
