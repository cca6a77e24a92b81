import { promptDraftSchema } from "@toolyard/prompts";
import { JOB_DEADLINE, uploadOptionsSchema, uploadResultSchema } from "@toolyard/tools";
import type { FastifyRequest } from "fastify";
import { z } from "zod";
import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";
import { downloadResponse, sendDownload } from "../http/downloads.ts";
import { needsOneFile, readForm, withForms } from "../http/forms.ts";
import { parseInput } from "../http/validation.ts";
import { configure as config, toolParams as params, relay, TOOLS, versionNumberSchema } from "./shared.ts";

const DRAFTS = "/v1/prompt-drafts";
const consumes = ["multipart/form-data"];
const draftOptionsSchema = uploadOptionsSchema.pick({ name: true, description: true, pool: true });

const promptCheckSchema = z.strictObject({
  name: z.string().max(200).describe("If a tool has this name, the prompt's imports are checked against it"),
  system_prompt: z.string().max(65_536),
});

export function generalRoutes(app: App, { registry: { tools, prompts }, store, settings }: Gateway): void {
  async function uploadOf(
    request: FastifyRequest,
    schema: z.ZodType,
  ): Promise<Parameters<typeof tools.UploadTools>[0]> {
    const { file, fields } = await readForm(request, settings.TOOLYARD_MAX_TOOL_UPLOAD_BYTES);
    if (!file) throw needsOneFile();
    // A browser sends the fields that were left empty too.
    const given = Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== ""));
    return { caller: request.caller, ...file, json: JSON.stringify(parseInput(schema, given)) };
  }

  withForms(app, (forms) => {
    forms.post(
      `${TOOLS}/upload`,
      {
        config: { ...config, documentedBody: uploadOptionsSchema.extend({ file: z.file() }) },
        schema: {
          operationId: "uploadTools",
          summary: "Add general tools from a .py or a .zip",
          consumes,
          response: { 201: uploadResultSchema },
        },
      },
      async (request, reply) =>
        relay(reply, await tools.UploadTools(await uploadOf(request, uploadOptionsSchema), JOB_DEADLINE), 201),
    );

    forms.post(
      DRAFTS,
      {
        config: { ...config, documentedBody: draftOptionsSchema.extend({ file: z.file() }) },
        schema: {
          operationId: "createPromptDraft",
          summary: "Start drafting a system prompt from a .py or a .zip",
          consumes,
          response: { 202: promptDraftSchema },
        },
      },
      async (request, reply) =>
        relay(reply, await prompts.CreatePromptDraft(await uploadOf(request, draftOptionsSchema)), 202),
    );
  });

  app.get(
    `${TOOLS}/:id/download`,
    {
      config,
      schema: {
        operationId: "downloadTool",
        summary: "The bytes that were uploaded, for the tool's owner",
        params,
        querystring: z.object({ version: versionNumberSchema.optional() }),
        response: downloadResponse,
      },
    },
    async ({ caller, params: { id }, query }, reply) => {
      const { filename, bundle_key } = await tools.DownloadTool({ caller, tool: id, ...query });
      return sendDownload(reply, filename, await store.getStream(bundle_key));
    },
  );

  const byId = { params: z.object({ id: z.string().max(64) }), response: { 200: promptDraftSchema } };
  app.get(
    `${DRAFTS}/:id`,
    { config, schema: { operationId: "getPromptDraft", summary: "Read a prompt draft", ...byId } },
    async ({ caller, params: { id } }, reply) => relay(reply, await prompts.GetPromptDraft({ caller, id })),
  );
  app.post(
    `${DRAFTS}/:id/cancel`,
    { config, schema: { operationId: "cancelPromptDraft", summary: "Cancel a prompt draft", ...byId } },
    async ({ caller, params: { id } }, reply) => relay(reply, await prompts.CancelPromptDraft({ caller, id })),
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
    async ({ caller, body }, reply) =>
      relay(reply, await tools.CheckPrompt({ caller, tool: body.name, json: JSON.stringify(body.system_prompt) })),
  );
}
