import { join } from "node:path";
import type { Logger } from "@toolyard/logging";
import { LRUCache } from "lru-cache";
import type { EnvironmentCache } from "../environments/environment-cache.ts";
import type { MemoryGuards } from "../memory/memory-guard.ts";
import { STANDARD_LIBRARY } from "../sandbox/policy.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { SandboxSettings } from "../settings.ts";
import { ModuleIndex } from "./imports.ts";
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
interface Recipe {
  environment: string;
  imports: string[];
}

const BARE: Recipe = { environment: "", imports: [] };
/** A one-off import is not worth a template. */
const USES_BEFORE_TEMPLATE = 2;
const RETRY_UNFIT_MS = 10 * 60_000;
const MAX_QUEUED = 8;

const keyOf = ({ environment, imports }: Recipe): string => `${environment}:${imports.join()}`;

/**
 * Picks the template for a job, and makes new ones as libraries get used.
 * A job gets a template only if it would import all that the template holds, so warmth changes nothing but speed.
 */
export class Templates implements AsyncDisposable {
  readonly #options: TemplatesOptions;
  readonly #closing = new AbortController();
  readonly #running = new Map<string, Recipe & { template: Template }>();
  readonly #starting = new Map<string, Promise<Template>>();
  readonly #indexes = new LRUCache<string, ModuleIndex>({ max: 500 });
  readonly #uses = new LRUCache<string, number>({ max: 1000 });
  readonly #unfit = new LRUCache<string, true>({ max: 1000, ttl: RETRY_UNFIT_MS });
  readonly #queued = new Set<string>();
  /** Templates that no job waits for are made one at a time, so that they take at most one core. */
  #background: Promise<void> = Promise.resolve();

  constructor(options: TemplatesOptions) {
    this.#options = options;
  }

  /** A fresh sandbox for code that imports these dotted names. */
  async take(names: string[], environment = ""): Promise<Sandbox> {
    using lease = environment ? await this.#options.environments.lease(environment) : undefined;
    const imports = this.#librariesAmong(names, await this.#obtain(BARE), lease?.folder);
    let best: Template | undefined;
    for (const { template, ...recipe } of this.#running.values()) {
      if (recipe.environment !== environment || !template.isAlive) continue;
      const fits = recipe.imports.every((name) => imports.includes(name));
      if (fits && template.modules.size > (best?.modules.size ?? 0)) best = template;
    }
    const chosen = best ?? (await this.#obtain({ environment, imports: [] }));
    // If not even its environment's template has lasted since the last use, a larger one would not last either.
    if (!best) this.#uses.delete(keyOf({ environment, imports }));
    if (!imports.every((name) => chosen.modules.has(name))) this.#noteUse({ environment, imports });
    return await chosen.take();
  }

  /** Makes a template in the background. */
  async preload(names: string[]): Promise<void> {
    this.#enqueue({ environment: "", imports: this.#librariesAmong(names, await this.#obtain(BARE)) });
  }

  #librariesAmong(names: string[], bare: Template, ownPackages = ""): string[] {
    let index = this.#indexes.get(ownPackages);
    if (!index) {
      const library = join(this.#options.settings.TOOLYARD_RUNTIME, STANDARD_LIBRARY);
      index = new ModuleIndex(
        [library, join(library, "lib-dynload"), ownPackages, this.#options.packages].filter(Boolean),
      );
      this.#indexes.set(ownPackages, index);
    }
    return [...index.resolve(names).difference(bare.modules)].sort();
  }

  #noteUse(recipe: Recipe): void {
    const uses = (this.#uses.get(keyOf(recipe)) ?? 0) + 1;
    this.#uses.set(keyOf(recipe), uses);
    if (uses >= USES_BEFORE_TEMPLATE && this.#queued.size < MAX_QUEUED) this.#enqueue(recipe);
  }

  #enqueue(recipe: Recipe): void {
    const key = keyOf(recipe);
    if (this.#queued.has(key) || this.#unfit.has(key)) return;
    this.#queued.add(key);
    this.#background = this.#background.then(async () => {
      await this.#obtain(recipe).catch((error: Error) => {
        this.#unfit.set(key, true);
        if (!this.#closing.signal.aborted)
          this.#options.log.info({ ...recipe, reason: error.message }, "made no template");
      });
      this.#queued.delete(key);
      this.#uses.delete(key);
    });
  }

  async #obtain(recipe: Recipe): Promise<Template> {
    const key = keyOf(recipe);
    const running = this.#running.get(key)?.template;
    if (running?.isAlive) return running;
    const starting = this.#starting.get(key) ?? this.#start(recipe).finally(() => this.#starting.delete(key));
    this.#starting.set(key, starting);
    return starting;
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
      memory: memory.forTemplate(),
    });
    log.info(recipe, "made a template");
    await this.#makeRoom(template.residentBytes);
    this.#running.set(keyOf(recipe), { ...recipe, template });
    return template;
  }

  async #makeRoom(neededBytes: number): Promise<void> {
    const { settings, environments, log } = this.#options;
    const isCrowded = (): boolean =>
      this.#running.values().reduce((total, { template }) => total + template.residentBytes, neededBytes) >
      settings.TOOLYARD_TEMPLATE_MEMORY_BYTES;
    await this.#retire(isCrowded);
    await environments
      .trim((id) => this.#retire((recipe) => recipe.environment === id))
      .catch((err: unknown) => log.warn({ err }, "could not remove an environment"));
  }

  /** Ends the idle templates that are unwanted, the least recently used first. */
  async #retire(isUnwanted: (recipe: Recipe) => boolean): Promise<void> {
    const byAge = [...this.#running].sort(([, a], [, b]) => a.template.lastUsedAt - b.template.lastUsedAt);
    for (const [key, entry] of byAge) {
      const { template } = entry;
      if (template.isAlive && (key === keyOf(BARE) || !template.isIdle || !isUnwanted(entry))) continue;
      if (this.#running.get(key) === entry) this.#running.delete(key);
      await template[Symbol.asyncDispose]();
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#closing.abort();
    await Promise.allSettled([this.#background, ...this.#starting.values()]);
    await Promise.all(this.#running.values().map(({ template }) => template[Symbol.asyncDispose]()));
  }
}
