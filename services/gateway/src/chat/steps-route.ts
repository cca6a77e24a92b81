import { stepSchema } from "@toolyard/agents";
import { z } from "zod";
import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";

export function stepsRoute(app: App, { registry: { conversations } }: Gateway): void {
  app.get(
    "/v1/chat/completions/:id/steps",
    {
      config: { access: ["chat"] },
      schema: {
        operationId: "listSteps",
        summary: "The steps of an agent chat, also of one that failed",
        params: z.object({ id: z.string().min(1).max(64) }),
        response: { 200: z.array(stepSchema) },
      },
    },
    async ({ caller, params }) => (await conversations.ListSteps({ caller, chat_id: params.id })).steps,
  );
}
