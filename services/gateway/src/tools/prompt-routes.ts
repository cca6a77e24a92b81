import { promptDraftSchema } from "@toolyard/prompts";
import { draftOptionsSchema } from "@toolyard/tools";
import { z } from "zod";
import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";
import { withForms } from "../http/forms.ts";
import { configure as config } from "./shared.ts";
import { readUploadForm } from "./upload-form.ts";

const DRAFTS = "/v1/prompt-drafts";

const promptCheckSchema = z.strictObject({
  name: z.string().max(200).describe("If a tool has this name, the prompt's imports are checked against it"),
  system_prompt: z.string().max(65_536),
});

export function promptRoutes(app: App, { registry: { tools, prompts }, settings }: Gateway): void {
  withForms(app, (forms) => {
    forms.post(
      DRAFTS,
      {
        config: { ...config, documentedBody: draftOptionsSchema.extend({ file: z.file() }) },
        schema: {
          operationId: "createPromptDraft",
          summary: "Start drafting a system prompt from a .py or a .zip",
          consumes: ["multipart/form-data"],
          response: { 202: promptDraftSchema },
        },
      },
      async (request, reply) =>
        reply
          .code(202)
          .send(await prompts.CreatePromptDraft(await readUploadForm(request, settings, draftOptionsSchema))),
    );
  });

  const byId = { params: z.object({ id: z.string().max(64) }), response: { 200: promptDraftSchema } };
  app.get(
    `${DRAFTS}/:id`,
    { config, schema: { operationId: "getPromptDraft", summary: "Read a prompt draft", ...byId } },
    ({ caller, params: { id } }) => prompts.GetPromptDraft({ caller, id }),
  );
  app.post(
    `${DRAFTS}/:id/cancel`,
    { config, schema: { operationId: "cancelPromptDraft", summary: "Cancel a prompt draft", ...byId } },
    ({ caller, params: { id } }) => prompts.CancelPromptDraft({ caller, id }),
  );

  app.post(
    "/v1/prompt-checks",
    {
      config,
      schema: {
        operationId: "checkPrompt",
        summary: "Warn of what would keep an agent from following a prompt",
        body: promptCheckSchema,
        response: { 200: z.object({ warnings: z.array(z.string()) }) },
      },
    },
    ({ caller, body }) => tools.CheckPrompt({ caller, ...body }),
  );
}
