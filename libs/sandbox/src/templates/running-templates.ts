import type { SandboxConfig } from "../config.ts";
import type { MemoryGuards } from "../memory/memory-guard.ts";
import { Demand } from "./demand.ts";
import { Template } from "./template.ts";

export interface TemplatesOptions {
  config: SandboxConfig;
  /** The folder of the guest's files. */
  guest: string;
  memory: MemoryGuards;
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
  /** Also the retired ones whose sandboxes are still in use. */
  readonly #unended = new Set<Template>();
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
    const { environments, log } = this.#options.config;
    await environments
      .trim((id) => this.#retire(({ environment, template }) => environment === id && template.isIdle))
      .catch((err: unknown) => log.warn({ err }, "could not remove an environment"));
  }

  async #start(recipe: Recipe): Promise<Template> {
    const { memory, config } = this.#options;
    const { environments, log } = config;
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
    this.#unended.add(template);
    void template.ended.then(() => this.#unended.delete(template));
    log.info(recipe, "made a template");
    await this.#retire(() => this.#isCrowded(template.residentBytes));
    this.#running.set(keyOf(recipe), { ...recipe, template });
    return template;
  }

  #isCrowded(neededBytes: number): boolean {
    const bytes = this.alive().reduce((total, { template }) => total + template.residentBytes, neededBytes);
    return bytes > this.#options.config.templateMemoryBytes;
  }

  /** Retires the templates that are unwanted, the least recently used first. */
  async #retire(isUnwanted: (entry: Entry) => boolean): Promise<void> {
    const byAge = [...this.#running].sort(([, a], [, b]) => a.template.lastUsedAt - b.template.lastUsedAt);
    for (const [key, entry] of byAge) {
      const { template } = entry;
      if (template.isAlive && !(canRetire(entry) && isUnwanted(entry))) continue;
      if (this.#running.get(key) === entry) this.#running.delete(key);
      template.retire();
      if (template.isIdle) await template.ended;
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#closing.abort();
    await Promise.allSettled(this.#starting.values());
    await Promise.all([...this.#unended].map((template) => template[Symbol.asyncDispose]()));
  }
}

function canRetire(entry: Entry): boolean {
  return keyOf(entry) !== keyOf(BARE) && !entry.template.isAwaited;
}
