import type { Bus, JobOrigin, ToolUse } from "@toolyard/jobs";
import type { RegistryClient, ResolvedTool, ToolQuery } from "@toolyard/rpc";
import { MiB } from "@toolyard/settings";
import type { Store } from "@toolyard/store";
import { ToolCache } from "@toolyard/tools";
import { LRUCache } from "lru-cache";
import { importedNames } from "../templates/imports.ts";
import { Secrets } from "./masking.ts";

/** A tool that is ready to run. */
export interface OpenTool extends ResolvedTool {
  code: Buffer;
  /** The dotted names that the code imports. */
  imports: string[];
  /** The secrets, by name. */
  variables: Record<string, string>;
  secrets: Secrets;
  withheldSecrets: string[];
  use: ToolUse;
}

type Bundle = Pick<OpenTool, "code" | "imports">;

/** Fetches tools, with their secrets, over gRPC: secrets never travel on the bus. */
export class Tools implements Disposable {
  readonly #opened: ToolCache<Omit<OpenTool, keyof Bundle>>;
  /** A bundle is named by its content, so it is never stale. */
  readonly #bundles: LRUCache<string, Bundle>;

  constructor(bus: Bus, registry: RegistryClient, store: Store) {
    this.#bundles = new LRUCache({
      maxSize: 128 * MiB,
      sizeCalculation: ({ code }) => code.length + 1,
      async fetchMethod(key) {
        const code = await store.get(key);
        return { code, imports: importedNames(code.toString()) };
      },
      ignoreFetchAbort: true,
    });
    this.#opened = new ToolCache(bus, async (query) => {
      const opened = await registry.toolRuns.OpenTool(query);
      const tool = opened.tool as ResolvedTool;
      const secret_revisions = Object.fromEntries(opened.secrets.map(({ name, revision }) => [name, revision]));
      return {
        ...tool,
        variables: Object.fromEntries(opened.secrets.map(({ name, value }) => [name, value])),
        secrets: new Secrets(opened.secrets.map(({ value }) => value)),
        withheldSecrets: opened.withheld_secrets,
        use: { id: tool.id, name: tool.name, version: tool.version || null, secret_revisions },
      };
    });
  }

  async open({ workspace, keyId }: JobOrigin, query: Omit<ToolQuery, "workspace" | "key_id">): Promise<OpenTool> {
    const tool = await this.#opened.get({ ...query, workspace, key_id: keyId });
    return { ...tool, ...(this.#bundles.get(tool.bundle_key) ?? (await this.#bundles.forceFetch(tool.bundle_key))) };
  }

  [Symbol.dispose](): void {
    this.#opened[Symbol.dispose]();
  }
}
