import { join } from "node:path";
import type { Logger } from "@toolyard/logging";
import { LRUCache } from "lru-cache";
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
  memory: MemoryGuards;
  log: Logger;
}

/** A one-off import is not worth a template. */
const USES_BEFORE_TEMPLATE = 2;
const RETRY_UNFIT_MS = 10 * 60_000;
const MAX_TEMPLATES = 48;

/**
 * Picks the template for a job, and makes new ones as libraries get used.
 * A job gets a template only if it would import all that the template holds, so warmth changes nothing but speed.
 */
export class Templates implements AsyncDisposable {
  readonly #options: TemplatesOptions;
  readonly #index: ModuleIndex;
  readonly #closing = new AbortController();
  /** The templates that hold libraries, by their imports. */
  readonly #warm = new Map<string, Template>();
  readonly #uses = new LRUCache<string, number>({ max: 1000 });
  readonly #unfit = new LRUCache<string, true>({ max: 1000, ttl: RETRY_UNFIT_MS });
  readonly #queued = new Set<string>();
  /** Templates are made one at a time, so that they take at most one core from the jobs. */
  #making: Promise<void> = Promise.resolve();
  #bare: Promise<Template> | undefined;

  constructor(options: TemplatesOptions) {
    this.#options = options;
    const library = join(options.settings.TOOLYARD_RUNTIME, STANDARD_LIBRARY);
    this.#index = new ModuleIndex([library, join(library, "lib-dynload"), options.packages]);
  }

  /** A fresh sandbox for code that imports these dotted names. */
  async take(names: Iterable<string>): Promise<Sandbox> {
    const bare = await this.#bareTemplate();
    const imports = this.#librariesAmong(names, bare);
    let best = bare;
    for (const template of this.#warm.values()) {
      const fits = template.isAlive && template.imports.every((name) => imports.includes(name));
      if (fits && template.modules.size > best.modules.size) best = template;
    }
    if (!imports.every((name) => best.modules.has(name))) this.#noteUse(imports);
    return best.take();
  }

  /** Makes a template in the background. */
  async preload(names: string[]): Promise<void> {
    this.#enqueue(this.#librariesAmong(names, await this.#bareTemplate()));
  }

  #librariesAmong(names: Iterable<string>, bare: Template): string[] {
    return [...this.#index.resolve(names).difference(bare.modules)].sort();
  }

  async #bareTemplate(): Promise<Template> {
    const current = this.#bare;
    const template = await current?.catch(() => undefined);
    if (template?.isAlive) return template;
    if (this.#bare === current || !this.#bare) this.#bare = this.#start([]);
    return this.#bare;
  }

  #noteUse(imports: string[]): void {
    const uses = (this.#uses.get(imports.join()) ?? 0) + 1;
    this.#uses.set(imports.join(), uses);
    // While others wait to be made, this one waits for its next use, so that the queue cannot grow.
    if (uses >= USES_BEFORE_TEMPLATE && this.#queued.size < 8) this.#enqueue(imports);
  }

  #enqueue(imports: string[]): void {
    const key = imports.join();
    if (!key || this.#queued.has(key) || this.#unfit.has(key) || this.#warm.get(key)?.isAlive) return;
    this.#queued.add(key);
    this.#making = this.#making.then(async () => {
      const { log } = this.#options;
      try {
        this.#warm.set(key, await this.#start(imports));
        log.info({ imports }, "made a template");
        await this.#evict();
      } catch (error) {
        this.#unfit.set(key, true);
        if (!this.#closing.signal.aborted) log.info({ imports, reason: (error as Error).message }, "made no template");
      } finally {
        this.#queued.delete(key);
        this.#uses.delete(key);
      }
    });
  }

  async #start(imports: string[]): Promise<Template> {
    const { signal } = this.#closing;
    signal.throwIfAborted();
    return Template.start({ ...this.#options, imports, signal, memory: this.#options.memory.forTemplate() });
  }

  async #evict(): Promise<void> {
    const byAge = [...this.#warm].sort(([, a], [, b]) => a.lastUsedAt - b.lastUsedAt);
    let bytes = byAge.reduce((total, [, template]) => total + template.residentBytes, 0);
    for (const [key, template] of byAge) {
      const isCrowded =
        bytes > this.#options.settings.TOOLYARD_TEMPLATE_MEMORY_BYTES || this.#warm.size > MAX_TEMPLATES;
      if (template.isAlive && !(isCrowded && template.isIdle)) continue;
      this.#warm.delete(key);
      bytes -= template.residentBytes;
      await template[Symbol.asyncDispose]();
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#closing.abort();
    await this.#making;
    const bare = await this.#bare?.catch(() => undefined);
    await Promise.all([bare, ...this.#warm.values()].map((template) => template?.[Symbol.asyncDispose]()));
  }
}
