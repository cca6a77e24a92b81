import { ToolyardError } from "@toolyard/errors";
import { SCOPES } from "@toolyard/rpc";
import { z } from "zod";
import type { App } from "../http/app.ts";

const modelSchema = z.object({ id: z.string(), object: z.literal("model"), created: z.int(), owned_by: z.string() });

/** OpenAI's clients need a model to name. Running code takes none, so any other name works as well. */
export const TOOL_SERVER_MODEL = { id: "toolyard", object: "model", created: 0, owned_by: "toolyard" } as const;

export function modelRoutes(app: App): void {
  const config = { access: SCOPES };

  app.get(
    "/v1/models",
    {
      config,
      schema: {
        operationId: "listModels",
        summary: "List the model names",
        response: { 200: z.object({ object: z.literal("list"), data: z.array(modelSchema) }) },
      },
    },
    () => ({ object: "list" as const, data: [TOOL_SERVER_MODEL] }),
  );

  app.get(
    "/v1/models/:id",
    {
      config,
      schema: {
        operationId: "getModel",
        summary: "Describe a model",
        params: z.object({ id: z.string() }),
        response: { 200: modelSchema },
      },
    },
    ({ params: { id } }) => {
      if (id !== TOOL_SERVER_MODEL.id) throw new ToolyardError("not_found", `No model is named "${id}".`);
      return TOOL_SERVER_MODEL;
    },
  );
}
