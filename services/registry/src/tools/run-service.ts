import { ToolyardError } from "@toolyard/errors";
import { mapJson, parseExact } from "@toolyard/exact-json";
import {
  type Caller,
  type RegistryHandlers,
  type ResolvedTool,
  requireScope,
  type Scope,
  type ToolQuery,
} from "@toolyard/rpc";
import { objectKeys } from "@toolyard/store";
import type { Registry } from "../registry.ts";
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

/** A version, or the draft as number 0. */
type Runnable = Pick<VersionDocument, "number" | "content" | "built" | "grants">;

/** Jobs can come straight from NATS, so the key's rights are checked here rather than at the gateway. */
export function toolRunService(
  registry: Registry,
  findKey: (workspace: string, id: string) => Promise<Caller>,
): RegistryHandlers["toolRuns"] {
  const { tools, vault, objects } = registry;

  async function pick(tool: ToolDocument, { version, draft_hash }: Required<ToolQuery>): Promise<Runnable> {
    if (draft_hash) {
      if (draft_hash !== contentHash(tool.draft))
        throw new ToolyardError("conflict", "The draft has just been edited.");
      const built = currentBuild(tool) ?? { environment: await objects.findEnvironment(tool.draft.dependencies) };
      return { number: 0, content: tool.draft, built, grants: tool.grants };
    }
    const number = version || tool.live_version;
    if (!number) throw new ToolyardError("conflict", `The tool "${tool.name}" has not been published.`);
    return tools.version(tool, number);
  }

  async function resolve(
    query: Required<ToolQuery>,
    scopes: Scope[],
  ): Promise<{ resolved: ResolvedTool; runnable: Runnable }> {
    const { workspace } = query;
    requireScope(await findKey(workspace, query.key_id), query.draft_hash ? ["configure"] : scopes);
    const tool = await tools.get(workspace, query.tool);
    const runnable = await pick(tool, query);
    const { number, content, built } = runnable;
    const resolved = {
      id: tool._id,
      name: tool.name,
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
    };
    return { resolved, runnable };
  }

  /** A variable that is missing stays as it is written; it also keeps the draft from being published. */
  async function fillVariables(workspace: string, content: Content): Promise<string> {
    const variables = await vault.named(workspace, "variable", variablesIn(content));
    const string = (text: string): string =>
      text.replace(VARIABLE_REFERENCE, (written, name: string) => {
        const variable = variables.get(name);
        return variable ? vault.reveal(variable) : written;
      });
    return JSON.stringify(mapJson(parseExact(content.argument_defaults_json), { string }));
  }

  return {
    ResolveTool: async (query) => (await resolve(query, ["chat", "configure"])).resolved,

    async OpenTool(query) {
      const { resolved, runnable } = await resolve(query, ["chat"]);
      const { granted, missing, suspended } = await secretStanding(vault, query.workspace, runnable);
      const withheld = [...missing, ...suspended];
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
      }));
      return { tool: resolved, secrets, withheld_secrets: withheld };
    },
  };
}
