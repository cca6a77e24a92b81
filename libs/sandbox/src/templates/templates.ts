import { join } from "node:path";
import { LRUCache } from "lru-cache";
import PQueue from "p-queue";
import type { SandboxSpec } from "../config.ts";
import { STANDARD_LIBRARY } from "../paths.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { type Differences, findDifferences } from "./differences.ts";
import { ModuleIndex, topLevelName } from "./imports.ts";
import { BARE, keyOf, type Recipe, RunningTemplates, type TemplatesOptions } from "./running-templates.ts";
import type { Template } from "./template.ts";

interface Packages extends Differences {
  index: ModuleIndex;
}

const RETRY_UNFIT_MS = 10 * 60_000;
const MAX_QUEUED = 8;

/**
 * Picks the template for a sandbox, and orders new ones as libraries get used.
 * A sandbox gets a template only if its code would import all that the template holds, so warmth changes nothing but speed.
 */
export class Templates implements AsyncDisposable {
  readonly #options: TemplatesOptions;
  readonly #running: RunningTemplates;
  readonly #defaultIndex: ModuleIndex;
  readonly #ownPackages = new LRUCache<string, Packages>({
    max: 1000,
    fetchMethod: async (folder) => ({
      index: this.#indexWith([folder]),
      ...(await findDifferences(folder, this.#options.config.packages)),
    }),
    ignoreFetchAbort: true,
  });
  readonly #lastWantedAt = new LRUCache<string, number>({ max: 1000 });
  readonly #unfit = new LRUCache<string, true>({ max: 1000, ttl: RETRY_UNFIT_MS });
  readonly #queued = new Set<string>();
  /** Templates that nobody waits for are made one at a time, so that they take at most one core. */
  readonly #background = new PQueue({ concurrency: 1 });

  constructor(options: TemplatesOptions) {
    this.#options = options;
    this.#running = new RunningTemplates(options);
    this.#defaultIndex = this.#indexWith([]);
  }

  async take({ imports: names = [], environment = "", memoryBytes }: SandboxSpec): Promise<Sandbox> {
    if (environment) return this.#takeWithPins(names, environment, memoryBytes);
    const bare = await this.#running.obtain(BARE);
    const wanted = { environment, imports: librariesAmong(names, this.#defaultIndex, bare) };
    const chosen = this.#largestFor(wanted) ?? bare;
    if (!holdsAll(chosen, wanted)) this.#noteWanted(wanted);
    return chosen.take(memoryBytes);
  }

  /** Makes a template in the background. */
  async preload(names: string[]): Promise<void> {
    const imports = librariesAmong(names, this.#defaultIndex, await this.#running.obtain(BARE));
    this.#enqueue({ environment: "", imports }, Number.POSITIVE_INFINITY);
  }

  /** Until the pins have a template of their own, a default one serves: the largest that they would not have changed. */
  async #takeWithPins(names: string[], environment: string, memoryBytes: number | undefined): Promise<Sandbox> {
    using resources = new DisposableStack();
    const lease = resources.use(await this.#options.config.environments.lease(environment));
    await this.#running.trimEnvironments();
    const { index, names: changed, hasHooks } = await this.#ownPackages.forceFetch(lease.folder);
    const bare = await this.#running.obtain(BARE);
    const wanted = { environment, imports: librariesAmong(names, index, bare) };
    const own = this.#largestFor(wanted);
    if (own && holdsAll(own, wanted)) return own.take(memoryBytes);

    const unchanged = hasHooks ? [] : wanted.imports.filter((name) => !changed.has(topLevelName(name)));
    const shareable = { environment: "", imports: unchanged };
    const shared = this.#largestFor(shareable, ({ soughtNames }) => soughtNames.isDisjointFrom(changed)) ?? bare;
    if (!holdsAll(shared, shareable)) this.#noteWanted(shareable);
    this.#noteWanted(wanted);
    if (own && own.modules.size >= shared.modules.size) return own.take(memoryBytes);
    return shared.takeWith(memoryBytes, lease.path, resources.move());
  }

  #largestFor(wanted: Recipe, isFit: (template: Template) => boolean = () => true): Template | undefined {
    let largest: Template | undefined;
    for (const { template, environment, imports } of this.#running.alive()) {
      if (environment !== wanted.environment || template.modules.size <= (largest?.modules.size ?? 0)) continue;
      if (imports.every((name) => wanted.imports.includes(name)) && isFit(template)) largest = template;
    }
    return largest;
  }

  #indexWith(ownPackages: string[]): ModuleIndex {
    const library = join(this.#options.config.runtime, STANDARD_LIBRARY);
    return new ModuleIndex([library, join(library, "lib-dynload"), ...ownPackages, this.#options.config.packages]);
  }

  /** A one-off import is not worth a template. */
  #noteWanted(recipe: Recipe): void {
    const before = this.#lastWantedAt.get(keyOf(recipe));
    this.#lastWantedAt.set(keyOf(recipe), performance.now());
    if (before && this.#queued.size < MAX_QUEUED) this.#enqueue(recipe, before);
  }

  #enqueue(recipe: Recipe, usedAt: number): void {
    const key = keyOf(recipe);
    if (this.#queued.has(key) || this.#unfit.has(key)) return;
    this.#queued.add(key);
    void this.#background.add(async () => {
      if (this.#running.hasRoomForOneUsedAt(usedAt)) await this.#make(recipe);
      this.#queued.delete(key);
    });
  }

  async #make(recipe: Recipe): Promise<void> {
    await this.#running.obtain(recipe).catch((error: Error) => {
      this.#unfit.set(keyOf(recipe), true);
      if (!this.#running.isClosed)
        this.#options.config.log.info({ ...recipe, reason: error.message }, "made no template");
    });
    this.#lastWantedAt.delete(keyOf(recipe));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#running[Symbol.asyncDispose]();
    await this.#background.onIdle();
  }
}

function librariesAmong(names: string[], index: ModuleIndex, bare: Template): string[] {
  return [...index.resolve(names).difference(bare.modules)].sort();
}

function holdsAll({ modules }: Template, { imports }: Recipe): boolean {
  return imports.every((name) => modules.has(name));
}
