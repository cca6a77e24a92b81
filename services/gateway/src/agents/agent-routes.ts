import { agentChangesSchema, agentReplacementSchema, agentSchema, newAgentSchema } from "@toolyard/agents";
import { z } from "zod";
import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";
import { offsetPageSchema } from "../http/pages.ts";
import { configure as config } from "../tools/shared.ts";

export const AGENTS = "/v1/agents";
export const agentParams = z.object({ id: z.string().max(200).describe("The agent's id or name") });

export function agentRoutes(app: App, { registry: { agents } }: Gateway): void {
  const byId = { params: agentParams, response: { 200: agentSchema } };

  app.post(
    AGENTS,
    {
      config,
      schema: {
        operationId: "createAgent",
        summary: "Make an agent",
        body: newAgentSchema,
        response: { 201: agentSchema },
      },
    },
    async ({ caller, body }, reply) => reply.code(201).send(await agents.CreateAgent({ caller, fields: body })),
  );

  app.get(
    AGENTS,
    {
      config: { access: ["configure", "chat"] },
      schema: {
        operationId: "listAgents",
        summary: "List agents by name; without `configure`, only their ids and names",
        querystring: offsetPageSchema,
        response: { 200: z.array(agentSchema.partial().required({ id: true, name: true })) },
      },
    },
    async ({ caller, query }) => {
      const { agents: all } = await agents.ListAgents({ caller, ...query });
      return caller.scopes.includes("configure") ? all : all.map(({ id, name }) => ({ id, name }));
    },
  );

  app.get(
    `${AGENTS}/:id`,
    { config, schema: { operationId: "getAgent", summary: "Read an agent", ...byId } },
    ({ caller, params }) => agents.GetAgent({ workspace: caller.workspace, agent: params.id }),
  );

  app.put(
    `${AGENTS}/:id`,
    {
      config,
      schema: { operationId: "replaceAgent", summary: "Replace an agent", body: agentReplacementSchema, ...byId },
    },
    ({ caller, params, body: { expected_revision, ...fields } }) =>
      agents.ReplaceAgent({ caller, agent: params.id, fields, expected_revision }),
  );

  app.patch(
    `${AGENTS}/:id`,
    {
      config,
      schema: { operationId: "updateAgent", summary: "Change the given fields", body: agentChangesSchema, ...byId },
    },
    ({ caller, params, body: { expected_revision, ...changes } }) =>
      agents.UpdateAgent({ caller, agent: params.id, changes, expected_revision }),
  );

  app.delete(
    `${AGENTS}/:id`,
    {
      config,
      schema: {
        operationId: "deleteAgent",
        summary: "Delete an agent",
        params: agentParams,
        response: { 204: z.null() },
      },
    },
    async ({ caller, params }, reply) => {
      await agents.DeleteAgent({ caller, agent: params.id });
      return reply.code(204).send(null);
    },
  );
}
