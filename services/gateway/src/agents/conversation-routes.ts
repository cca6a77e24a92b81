import { conversationDetailSchema, conversationSchema, newConversationSchema } from "@toolyard/agents";
import { requireRunning } from "@toolyard/jobs";
import { z } from "zod";
import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";
import { offsetPageSchema } from "../http/pages.ts";
import { AGENTS, agentParams } from "./agent-routes.ts";

const CONVERSATIONS = `${AGENTS}/:id/calls`;
const config = { access: ["chat"] } as const;
const params = agentParams.extend({ call_id: z.string().max(64) });

export function conversationRoutes(app: App, { registry: { conversations }, containers }: Gateway): void {
  app.post(
    CONVERSATIONS,
    {
      config,
      schema: {
        operationId: "startCall",
        summary: "Start a conversation",
        params: agentParams,
        body: newConversationSchema.nullish(),
        response: { 201: conversationSchema },
      },
    },
    async ({ caller, params, body }, reply) => {
      if (body?.container)
        requireRunning(await containers.get({ workspace: caller.workspace, key_id: caller.id, tool: body.container }));
      return reply.code(201).send(await conversations.StartConversation({ caller, agent: params.id, ...body }));
    },
  );

  app.get(
    CONVERSATIONS,
    {
      config,
      schema: {
        operationId: "listCalls",
        summary: "List your calls with an agent, newest first",
        params: agentParams,
        querystring: offsetPageSchema,
        response: { 200: z.array(conversationSchema) },
      },
    },
    async ({ caller, params, query }) =>
      (await conversations.ListConversations({ caller, agent: params.id, ...query })).conversations,
  );

  app.get(
    `${CONVERSATIONS}/:call_id`,
    {
      config,
      schema: {
        operationId: "getCall",
        summary: "Read a call's messages and steps",
        params,
        response: { 200: conversationDetailSchema },
      },
    },
    ({ caller, params: { id, call_id } }) => conversations.GetConversation({ caller, agent: id, id: call_id }),
  );

  app.post(
    `${CONVERSATIONS}/:call_id/end`,
    {
      config,
      schema: { operationId: "endCall", summary: "End a conversation", params, response: { 200: conversationSchema } },
    },
    ({ caller, params: { id, call_id } }) => conversations.EndConversation({ caller, agent: id, id: call_id }),
  );
}
