/** An association is a secret that a tool declares, under the name that its code reads. */
import { ToolyardError } from "@toolyard/errors";
import type { Caller, SecretRecord } from "@toolyard/rpc";
import { JOB_DEADLINE, secretNameSchema, type ToolDetail, toolChangesSchema } from "@toolyard/tools";
import { z } from "zod";
import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";
import { listOf, parseInput } from "../http/validation.ts";
import { keyWithId, listKeys } from "./key-routes.ts";
import { AGENTS, config, countSchema, generalTool, generalTools, idsOf, idsParams } from "./shared.ts";

const ASSOCIATIONS = `${AGENTS}/tool_association`;

const entrySchema = z.object({ name: secretNameSchema.describe("The environment variable"), key_id: z.string() });
const associationsSchema = z.object({
  tool: z.string(),
  keys: z.array(entrySchema.extend({ associate_id: z.string(), user_id: z.string(), email: z.string() })),
});
type Associations = z.input<typeof associationsSchema>;

/** Secrets' names in the vault, by environment variable. */
type Bindings = Map<string, string>;

export function associationRoutes(app: App, { registry: { tools, vault } }: Gateway): void {
  async function rebind(caller: Caller, tool: ToolDetail, kept: Bindings, added: Bindings = new Map()): Promise<void> {
    // Saving declares every secret again, which must not approve someone else's edit unasked.
    const { passed, detail } = tool.gate_status.static.secrets_granted;
    if (!passed && kept.size > 0) {
      const message = `Name all of ${tool.name}'s keys in one request, or use /v1/agents/tools. ${detail}`;
      throw new ToolyardError("conflict", message);
    }
    const bindings = [...kept, ...added];
    const aliased = new Set(bindings.filter(([variable, secret]) => variable !== secret).map(([, secret]) => secret));
    const changes = parseInput(toolChangesSchema, {
      declared_secrets: bindings.map(([, secret]) => secret),
      secret_aliases: Object.fromEntries(bindings.filter(([, secret]) => aliased.has(secret))),
      expected_revision: tool.revision,
    });
    const { revision } = await tools.UpdateTool({ caller, tool: tool.id, changes }, JOB_DEADLINE);
    // The edit that waited for this consent goes live, since these routes have no other way to publish.
    if (!passed && added.size > 0) await tools.PublishTool({ caller, tool: tool.id, expected_revision: revision });
  }

  app.post(
    ASSOCIATIONS,
    {
      config,
      schema: {
        operationId: "createAgentKeyToolAssociations",
        summary: "Give keys to a tool, as environment variables",
        body: z.object({ tool: z.string().max(200), keys: listOf(entrySchema, 32) }),
        response: { 200: associationsSchema },
      },
    },
    async ({ caller, body }) => {
      const [tool, keys] = await Promise.all([generalTool(tools, caller, body.tool), listKeys(vault, caller)]);
      const added = new Map(body.keys.map(({ name, key_id }) => [name, keyWithId(keys, key_id).name]));
      const kept = new Map([...bindingsOf(tool)].filter(([variable]) => !added.has(variable)));
      await rebind(caller, tool, kept, added);
      return toAssociations(tool, added, keys);
    },
  );

  app.get(
    ASSOCIATIONS,
    {
      config,
      schema: {
        operationId: "listAgentKeyToolAssociations",
        summary: "List the keys of each tool that has some",
        response: { 200: z.array(associationsSchema) },
      },
    },
    async ({ caller }) => {
      const keys = await listKeys(vault, caller);
      const all = await Array.fromAsync(generalTools(tools, caller), (tool) =>
        toAssociations(tool, bindingsOf(tool), keys),
      );
      return all.filter(({ keys }) => keys.length > 0);
    },
  );

  app.delete(
    `${ASSOCIATIONS}/:id`,
    {
      config,
      schema: {
        operationId: "deleteAgentToolAssociations",
        summary: "Take keys away from tools",
        params: idsParams,
        response: { 200: countSchema },
      },
    },
    async ({ caller, params }) => {
      const ids = idsOf(params);
      const edits: [ToolDetail, Bindings][] = [];
      for (const [toolId, ofTool] of Map.groupBy(ids, (id) => id.split(".")[0] ?? "")) {
        const tool = await generalTool(tools, caller, toolId);
        const kept = bindingsOf(tool);
        const unknown = ofTool.find((id) => !kept.delete(id.slice(toolId.length + 1)));
        if (unknown) throw new ToolyardError("not_found", `No association has the id "${unknown}".`);
        edits.push([tool, kept]);
      }
      for (const [tool, kept] of edits) await rebind(caller, tool, kept);
      return { count: ids.length };
    },
  );
}

function bindingsOf({ declared_secrets, secret_aliases }: ToolDetail): Bindings {
  const aliased = Object.values(secret_aliases);
  const plain = declared_secrets.filter((name) => !aliased.includes(name));
  return new Map([...plain.map((name) => [name, name] as const), ...Object.entries(secret_aliases)]);
}

function toAssociations(tool: ToolDetail, bindings: Bindings, keys: SecretRecord[]): Associations {
  return {
    tool: tool.name,
    keys: [...bindings].flatMap(([name, secret]) => {
      const key = keys.find((key) => key.name === secret);
      if (!key) return [];
      return {
        name,
        key_id: key.id,
        associate_id: `${tool.id}.${name}`,
        user_id: key.created_by,
        email: key.created_by,
      };
    }),
  };
}
