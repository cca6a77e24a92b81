import type { Bus, JobOrigin, ToolUse, Upload } from "@toolyard/jobs";
import { parseRules, type Rule } from "@toolyard/network";
import type { Caller, RegistryClient, ResolvedTool, ToolQuery } from "@toolyard/rpc";
import { importedNames } from "@toolyard/sandbox";
import { MiB } from "@toolyard/settings";
import { readSource, type Source, type SourceLimits } from "@toolyard/sources";
import { objectKeys, type Store } from "@toolyard/store";
import { requireToolRunsIn, ToolCache } from "@toolyard/tools";
import { LRUCache } from "lru-cache";
import { Secrets } from "../output/masking.ts";
import type { Transcription } from "../output/transcription.ts";

/** A tool with what it needs to run, but for its code. */
export interface OpenTool extends ResolvedTool {
  /** The secrets, by variable name. */
  variables: Record<string, string>;
  secrets: Secrets;
  rules: Rule[];
  withheldSecrets: string[];
  use: ToolUse;
}

interface TypedCode {
  code: Buffer;
  /** The dotted names that the code imports. */
  imports: string[];
}

type Query = Omit<ToolQuery, "workspace" | "key_id">;

const CACHED_CODE_BYTES = 256 * MiB;

export function noteWithheldSecrets(
  { withheldSecrets }: Pick<OpenTool, "withheldSecrets">,
  output: Transcription,
): void {
  for (const name of withheldSecrets) output.note(`${name} is not set: the vault lacks it, or it is not granted.`);
}

/** Fetches tools, with their secrets, over gRPC: secrets never travel on the bus. */
export class Tools implements Disposable {
  readonly #opened: ToolCache<OpenTool>;
  readonly #callers: ToolCache<Caller>;
  // Code is named by its content, so it is never stale.
  readonly #typedCode: LRUCache<string, TypedCode>;
  readonly #sources: LRUCache<string, Source, { key: string; filename: string }>;
  readonly #store: Store;
  readonly #limits: SourceLimits;

  constructor(bus: Bus, registry: RegistryClient, store: Store, limits: SourceLimits) {
    this.#store = store;
    this.#limits = limits;
    const caching = { maxSize: CACHED_CODE_BYTES, ignoreFetchAbort: true };
    this.#typedCode = new LRUCache({
      ...caching,
      sizeCalculation: ({ code }) => code.length + 1,
      async fetchMethod(key) {
        const code = await store.get(key);
        return { code, imports: ["pydantic", ...importedNames(code.toString())] };
      },
    });
    this.#sources = new LRUCache({
      ...caching,
      sizeCalculation: ({ files }) => files.values().reduce((total, file) => total + file.length, 1),
      fetchMethod: async (_, __, { context }) => readSource(context.filename, await store.get(context.key), limits),
    });
    this.#callers = new ToolCache(bus, (query) => registry.toolRuns.FindCaller(query));
    this.#opened = new ToolCache(bus, async (query) => {
      const opened = await registry.toolRuns.OpenTool(query);
      const { tool } = opened;
      const secret_revisions = Object.fromEntries(opened.secrets.map(({ name, revision }) => [name, revision]));
      return {
        ...tool,
        variables: Object.fromEntries(opened.secrets.flatMap((it) => it.variables.map((name) => [name, it.value]))),
        secrets: new Secrets(opened.secrets.map(({ value }) => value)),
        rules: parseRules(tool.network),
        withheldSecrets: opened.withheld_secrets,
        use: { id: tool.id, name: tool.name, version: tool.version || null, secret_revisions },
      };
    });
  }

  find(query: ToolQuery): Promise<OpenTool> {
    return this.#opened.get(query);
  }

  /** The pool is checked again, since the tool may have been tied to another while the job waited. */
  async open({ workspace, keyId, pool }: JobOrigin, query: Query): Promise<OpenTool> {
    const tool = await this.find({ ...query, workspace, key_id: keyId });
    requireToolRunsIn(tool, pool);
    return tool;
  }

  findCaller({ workspace, keyId }: JobOrigin): Promise<Caller> {
    return this.#callers.get({ workspace, key_id: keyId });
  }

  async openTyped(origin: JobOrigin, query: Query): Promise<OpenTool & TypedCode> {
    const tool = await this.open(origin, { ...query, tool_type: "code" });
    return {
      ...tool,
      ...(this.#typedCode.get(tool.bundle_key) ?? (await this.#typedCode.forceFetch(tool.bundle_key))),
    };
  }

  source(key: string, filename: string): Promise<Source> {
    return this.#sources.forceFetch(`${key}/${filename}`, { context: { key, filename } });
  }

  uploadedSource({ workspace }: JobOrigin, { bundle, filename }: Upload): Promise<Source> {
    return this.source(objectKeys.bundle(workspace, bundle), filename);
  }

  /** Only an upload's .py files have their bytes. It is not cached, since the upload may never run. */
  async uploadedCode({ workspace }: JobOrigin, { bundle, filename }: Upload): Promise<Source> {
    const content = await this.#store.get(objectKeys.bundle(workspace, bundle));
    return readSource(filename, content, this.#limits, { onlyCode: true });
  }

  [Symbol.dispose](): void {
    this.#callers[Symbol.dispose]();
    this.#opened[Symbol.dispose]();
  }
}
