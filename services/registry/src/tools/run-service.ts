import { ToolyardError } from "@toolyard/errors";
import { parseExact } from "@toolyard/exact-json";
import { fillPlaceholders } from "@toolyard/jobs/json-bounds";
import {
  type Caller,
  ownsOrAdministers,
  type RegistryHandlers,
  type ResolvedTool,
  requireScope,
  type Scope,
  type ToolQuery,
} from "@toolyard/rpc";
import { objectKeys } from "@toolyard/store";
import { DRAFT_VERSION } from "@toolyard/tools";
import { distance } from "fastest-levenshtein";
import {
  type Content,
  contentHash,
  currentBuild,
  type ToolDocument,
  VARIABLE_REFERENCE,
  type VersionDocument,
  variablesIn,
} from "./documents.ts";
import { secretStanding } from "./grants.ts";
import type { Registry } from "./registry.ts";
import type { ToolStore } from "./tool-store.ts";

type Query = Parameters<RegistryHandlers["toolRuns"]["ResolveTool"]>[0];

/** A version, or the draft as number 0. */
type Runnable = Pick<VersionDocument, "number" | "name" | "content" | "built" | "grants">;

/** Jobs can come straight from NATS, so the key's rights are checked here rather than at the gateway. */
export function toolRunService(
  registry: Registry,
  findKey: (workspace: string, id: string) => Promise<Caller>,
): RegistryHandlers["toolRuns"] {
  const { tools, vault, objects } = registry;

  async function pick(tool: ToolDocument, { version, draft_hash }: Query): Promise<Runnable> {
    if (draft_hash || version === DRAFT_VERSION) {
      if (draft_hash && draft_hash !== contentHash(tool.draft))
        throw new ToolyardError("conflict", "The draft has just been edited.");
      const built = currentBuild(tool) ?? { environment: await objects.findEnvironment(tool.draft.dependencies) };
      return { number: 0, name: tool.name, content: tool.draft, built, grants: tool.grants };
    }
    const number = version || tool.live_version;
    if (!number) throw new ToolyardError("conflict", `The tool "${tool.name}" has not been published.`);
    return tools.version(tool, number);
  }

  async function resolve(query: Query, scopes: Scope[]): Promise<{ resolved: ResolvedTool; runnable: Runnable }> {
    const { workspace } = query;
    const caller = await findKey(workspace, query.key_id);
    requireScope(caller, scopesFor(query, scopes));
    const tool = (await tools.find(workspace, query.tool)) ?? (await unknownTool(tools, workspace, query.tool));
    if (query.tool_type && tool.tool_type !== query.tool_type) {
      const kind =
        tool.tool_type === "code"
          ? "a typed tool: call it with `invoke`"
          : 'a general tool: name it in a block, with "# tool:"';
      throw new ToolyardError("invalid_request", `"${tool.name}" is ${kind}.`);
    }
    const runnable = await pick(tool, query);
    if (!isTrusted(caller, tool, runnable.content)) {
      throw new ToolyardError(
        "forbidden",
        `"${tool.name}" has secrets or network access, and this key is not among its allowed_callers.`,
      );
    }
    return { resolved: await describe(tool, runnable), runnable };
  }

  async function describe(tool: ToolDocument, { name, number, content, built }: Runnable): Promise<ResolvedTool> {
    const { workspace, tool_type } = tool;
    return {
      id: tool._id,
      tool_type,
      // A general tool's module has the name under which that version was read.
      name: tool_type === "code" ? tool.name : name,
      description: content.description,
      version: number,
      bundle_key: objectKeys.bundle(workspace, content.bundle),
      pins: content.dependencies,
      environment_id: built.environment?.id ?? "",
      lock: built.environment?.lock ?? [],
      import_probes: content.import_probes,
      argument_defaults_json: await fillVariables(workspace, content),
      argument_schema_json: built.argument_schema_json ?? "",
      output_schema_json: built.output_schema_json ?? "",
      filename: content.filename ?? "",
      system_prompt: content.system_prompt,
      entry: built.general?.entry,
      network: tool.network ?? [],
      pool: tool.pool ?? "",
      imports: built.general?.imports ?? [],
    };
  }

  /** A variable that is missing stays as it is written; it also keeps the draft from being published. */
  async function fillVariables(workspace: string, content: Content): Promise<string> {
    const variables = await vault.named(workspace, "variable", variablesIn(content));
    const lookUp = (name: string): string | undefined => {
      const variable = variables.get(name);
      return variable && vault.reveal(variable);
    };
    return JSON.stringify(fillPlaceholders(parseExact(content.argument_defaults_json), VARIABLE_REFERENCE, lookUp));
  }

  return {
    ResolveTool: async (query) => (await resolve(query, ["chat", "configure"])).resolved,

    async ListLiveTools({ workspace, key_id, only_default, after, limit }) {
      const caller = await findKey(workspace, key_id);
      const page = await tools.live(workspace, only_default, after, limit);
      const usable = page.map(async (tool) => {
        const live = await tools.version(tool, tool.live_version ?? 0);
        const mayUse =
          tool.tool_type === "code" ? caller.scopes.includes("chat") : isTrusted(caller, tool, live.content);
        return mayUse ? [await describe(tool, live)] : [];
      });
      return { tools: (await Promise.all(usable)).flat(), next: page[limit - 1]?.name ?? "" };
    },

    FindCaller: ({ workspace, key_id }) => findKey(workspace, key_id),

    async OpenTool(query) {
      const { resolved, runnable } = await resolve(query, ["chat"]);
      const { granted, missing, suspended } = await secretStanding(vault, query.workspace, runnable);
      const wanted = variablesIn(runnable.content);
      const variables = await vault.named(query.workspace, "variable", wanted);
      const unfilled = wanted.filter((name) => !variables.has(name));
      const withheld = [...missing, ...suspended, ...unfilled];
      if (withheld.length > 0 && runnable.number > 0) {
        throw new ToolyardError(
          "conflict",
          `The tool's secrets are missing or no longer granted: ${withheld.join(", ")}.`,
        );
      }
      const secrets = granted.map((secret) => ({
        name: secret.name,
        value: vault.reveal(secret),
        revision: secret.revision,
        variables: variablesOf(secret.name, runnable.content),
      }));
      return {
        tool: { ...resolved, ...aliasAfterRename(runnable, query.tool, resolved.id) },
        secrets,
        withheld_secrets: withheld,
      };
    },
  };
}

/** A block that names a version from before a rename imports it by today's name, unless that would hide a module. */
function aliasAfterRename({ name, built: { general } }: Runnable, asked: string, id: string): Partial<ResolvedTool> {
  if (!general || asked === name || asked === id || general.importable.modules.includes(asked)) return {};
  return { name: asked, entry: { ...general.entry, is_aliased: true } };
}

/** A caller of a general tool writes the code that runs beside its secrets and on its network, and so can use them. */
function isTrusted(caller: Caller, tool: ToolDocument, content: Content): boolean {
  if (tool.tool_type === "code" || (content.declared_secrets.length === 0 && !tool.network?.length)) return true;
  return (
    ownsOrAdministers(caller, tool.owner) || [caller.id, "workspace"].some((it) => tool.allowed_callers.includes(it))
  );
}

function scopesFor({ draft_hash, version, tool_type }: ToolQuery, forTyped: Scope[]): Scope[] {
  if (draft_hash || version === DRAFT_VERSION) return ["configure"];
  return tool_type === "code" ? forTyped : ["execute", "chat"];
}

function variablesOf(secretName: string, { secret_aliases }: Content): string[] {
  const aliases = Object.keys(secret_aliases).filter((variable) => secret_aliases[variable] === secretName);
  return aliases.length > 0 ? aliases : [secretName];
}

async function unknownTool(tools: ToolStore, workspace: string, wanted: string): Promise<never> {
  const lower = wanted.toLowerCase();
  const near = (await tools.names(workspace))
    .map((name) => ({ name, edits: name.toLowerCase().includes(lower) ? 1 : distance(name.toLowerCase(), lower) }))
    .filter(({ edits }) => edits <= Math.max(2, wanted.length / 3))
    .sort((a, b) => a.edits - b.edits)
    .slice(0, 3);
  const hint = near.length > 0 ? ` Near names: ${near.map(({ name }) => name).join(", ")}.` : "";
  throw new ToolyardError("not_found", `No tool has the id or name "${wanted}".${hint}`);
}
