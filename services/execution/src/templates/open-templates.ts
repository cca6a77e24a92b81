import type { Logger } from "@toolyard/logging";
import type { Store } from "@toolyard/store";
import { prepareDefaultEnvironment } from "../environments/default-environment.ts";
import { EnvironmentCache } from "../environments/environment-cache.ts";
import { openCgroups } from "../memory/cgroups.ts";
import type { MemoryGuards } from "../memory/memory-guard.ts";
import { openWatchdog } from "../memory/watchdog.ts";
import { sandboxUser } from "../sandbox/bubblewrap.ts";
import { prepareGuestFiles } from "../sandbox/guest-files.ts";
import { selfTest } from "../sandbox/self-test.ts";
import type { SandboxSettings } from "../settings.ts";
import { Templates } from "./templates.ts";

/** Readies the sandbox and proves that it confines. There is no unsandboxed mode to fall back on. */
export async function openTemplates(
  settings: SandboxSettings,
  store: Store,
  log: Logger,
  resources: AsyncDisposableStack,
): Promise<Templates> {
  const packages = await prepareDefaultEnvironment(settings, log);
  const guest = await prepareGuestFiles(settings);
  const memory = resources.use(openMemoryGuards(settings, log));
  const environments = resources.use(await EnvironmentCache.open(settings, store));
  const templates = resources.use(new Templates({ settings, guest, packages, environments, memory, log }));
  await selfTest(templates, settings);
  log.info({ memory_limit: memory.kind }, "the sandbox passed its self-test");
  for (const entry of settings.TOOLYARD_PRELOAD.split(",")) {
    await templates.preload(entry.split("+").map((name) => name.trim()));
  }
  return templates;
}

function openMemoryGuards(settings: SandboxSettings, log: Logger): MemoryGuards {
  try {
    if (settings.TOOLYARD_USE_CGROUPS) return openCgroups(settings.TOOLYARD_JOB_MEMORY_BYTES, sandboxUser(settings));
  } catch (error) {
    log.info({ reason: (error as Error).message }, "cannot make cgroups, so a watchdog will cap the memory of jobs");
  }
  return openWatchdog(settings.TOOLYARD_JOB_MEMORY_BYTES);
}
