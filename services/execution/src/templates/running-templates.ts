import type { Logger } from "@toolyard/logging";
import type { EnvironmentCache } from "../environments/environment-cache.ts";
import type { MemoryGuards } from "../memory/memory-guard.ts";
import type { SandboxSettings } from "../settings.ts";
import { Demand } from "./demand.ts";
import { Template } from "./template.ts";

export interface TemplatesOptions {
  settings: SandboxSettings;
  guest: string;
  packages: string;
  environments: EnvironmentCache;
  memory: MemoryGuards;
  log: Logger;
}

/** What a template holds. The empty environment is the default packages alone. */
export interface Recipe {
  environment: string;
  imports: string[];
}

type Entry = Recipe & { template: Template };

export const BARE: Recipe = { environment: "", imports: [] };
export const keyOf = ({ environment, imports }: Recipe): string => `${environment}:${imports.join()}`;

/** Starts templates, and keeps them within their memory and their environments within the disk's cap. */
export class RunningTemplates implements AsyncDisposable {
  readonly #options: TemplatesOptions;
  readonly #closing = new AbortController();
  readonly #demand = new Demand();
  readonly #running = new Map<string, Entry>();
  readonly #starting = new Map<string, Promise<Template>>();

  constructor(options: TemplatesOptions) {
    this.#options = options;
  }

  get isClosed(): boolean {
    return this.#closing.signal.aborted;
  }

  alive(): IteratorObject<Entry> {
    return this.#running.values().filter(({ template }) => template.isAlive);
  }

  async obtain(recipe: Recipe): Promise<Template> {
    const key = keyOf(recipe);
    const running = this.#running.get(key)?.template;
    if (running?.isAlive) return running;
    const starting = this.#starting.get(key) ?? this.#start(recipe).finally(() => this.#starting.delete(key));
    this.#starting.set(key, starting);
    return starting;
  }

  /**
   * Whether there is room for one more, or one has been idle since this time.
   * If not, templates would only drive each other out before their next use.
   */
  hasRoomForOneUsedAt(usedAt: number): boolean {
    const largestBytes = Math.max(...this.alive().map(({ template }) => template.residentBytes));
    return (
      !this.#isCrowded(largestBytes) || this.alive().some((it) => canRetire(it) && it.template.lastUsedAt < usedAt)
    );
  }

  async trimEnvironments(): Promise<void> {
    const { environments, log } = this.#options;
    await environments
      .trim((id) => this.#retire((recipe) => recipe.environment === id))
      .catch((err: unknown) => log.warn({ err }, "could not remove an environment"));
  }

  async #start(recipe: Recipe): Promise<Template> {
    const { environments, memory, log } = this.#options;
    const { signal } = this.#closing;
    signal.throwIfAborted();
    const environment = recipe.environment ? await environments.lease(recipe.environment) : undefined;
    const { imports } = recipe;
    const template = await Template.start({
      ...this.#options,
      environment,
      imports,
      signal,
      demand: this.#demand,
      memory: memory.forTemplate(),
    });
    log.info(recipe, "made a template");
    await this.#retire(() => this.#isCrowded(template.residentBytes));
    this.#running.set(keyOf(recipe), { ...recipe, template });
    return template;
  }

  #isCrowded(neededBytes: number): boolean {
    const bytes = this.alive().reduce((total, { template }) => total + template.residentBytes, neededBytes);
    return bytes > this.#options.settings.TOOLYARD_TEMPLATE_MEMORY_BYTES;
  }

  /** Ends the idle templates that are unwanted, the least recently used first. */
  async #retire(isUnwanted: (recipe: Recipe) => boolean): Promise<void> {
    const byAge = [...this.#running].sort(([, a], [, b]) => a.template.lastUsedAt - b.template.lastUsedAt);
    for (const [key, entry] of byAge) {
      if (entry.template.isAlive && !(canRetire(entry) && isUnwanted(entry))) continue;
      if (this.#running.get(key) === entry) this.#running.delete(key);
      await entry.template[Symbol.asyncDispose]();
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#closing.abort();
    await Promise.allSettled(this.#starting.values());
    await Promise.all(this.#running.values().map(({ template }) => template[Symbol.asyncDispose]()));
  }
}

function canRetire(entry: Entry): boolean {
  return keyOf(entry) !== keyOf(BARE) && entry.template.isIdle;
}
