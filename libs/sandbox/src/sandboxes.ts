import type { SandboxConfig, SandboxSpec } from "./config.ts";
import { sandboxUser } from "./host/bubblewrap.ts";
import { prepareGuestFiles } from "./host/guest-files.ts";
import { openCgroups } from "./memory/cgroups.ts";
import type { MemoryGuards } from "./memory/memory-guard.ts";
import { openWatchdog } from "./memory/watchdog.ts";
import type { Sandbox } from "./sandbox/sandbox.ts";
import { selfTest } from "./self-test.ts";
import { Templates } from "./templates/templates.ts";

/** Opens sandboxes. Disposing of it ends them all. */
export class Sandboxes implements AsyncDisposable {
  readonly #templates: Templates;
  readonly #resources: AsyncDisposableStack;

  private constructor(templates: Templates, resources: AsyncDisposableStack) {
    this.#templates = templates;
    this.#resources = resources;
  }

  /** Fails, with the cause and the cure, unless a real sandbox proves to be confined. There is no unsandboxed mode. */
  static async start(config: SandboxConfig): Promise<Sandboxes> {
    await using resources = new AsyncDisposableStack();
    const guest = await prepareGuestFiles(config);
    const memory = resources.use(openMemoryGuards(config));
    const templates = resources.use(new Templates({ config, guest, memory }));
    await selfTest(() => templates.take({}), config.processes);
    config.log.info({ memory_limit: memory.kind }, "the sandbox passed its self-test");
    return new Sandboxes(templates, resources.move());
  }

  /** A sandbox in which nothing has run. */
  open(spec: SandboxSpec = {}): Promise<Sandbox> {
    return this.#templates.take(spec);
  }

  /** Makes a template for these imports in the background, without waiting for them to be used. */
  preload(imports: string[]): Promise<void> {
    return this.#templates.preload(imports);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#resources.disposeAsync();
  }
}

function openMemoryGuards(config: SandboxConfig): MemoryGuards {
  try {
    if (config.useCgroups) return openCgroups(config.memoryBytes, sandboxUser(config));
  } catch (error) {
    config.log.info(
      { reason: (error as Error).message },
      "cannot make cgroups, so a watchdog will cap the memory of jobs",
    );
  }
  return openWatchdog(config.memoryBytes);
}
