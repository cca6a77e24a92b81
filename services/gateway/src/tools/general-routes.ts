import { JOB_DEADLINE, uploadOptionsSchema, uploadResultSchema } from "@toolyard/tools";
import { z } from "zod";
import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";
import { downloadResponse, sendDownload } from "../http/downloads.ts";
import { withForms } from "../http/forms.ts";
import { configure as config, toolParams as params, TOOLS, versionNumberSchema } from "./shared.ts";
import { readUploadForm } from "./upload-form.ts";

export function generalRoutes(app: App, { registry: { tools }, store, settings }: Gateway): void {
  withForms(app, (forms) => {
    forms.post(
      `${TOOLS}/upload`,
      {
        config: { ...config, documentedBody: uploadOptionsSchema.extend({ file: z.file() }) },
        schema: {
          operationId: "uploadTools",
          summary: "Add general tools from a .py or a .zip",
          consumes: ["multipart/form-data"],
          response: { 201: uploadResultSchema },
        },
      },
      async (request, reply) =>
        reply
          .code(201)
          .send(await tools.UploadTools(await readUploadForm(request, settings, uploadOptionsSchema), JOB_DEADLINE)),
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
}
