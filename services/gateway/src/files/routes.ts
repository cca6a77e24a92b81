import { basename } from "node:path/posix";
import multipart from "@fastify/multipart";
import type { FileRecord } from "@toolyard/rpc";
import { objectKeys } from "@toolyard/store";
import { create as contentDisposition } from "content-disposition";
import { z } from "zod";
import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";
import { pageSchema, toPage } from "../http/pages.ts";
import {
  deletedFileSchema,
  fileIdSchema,
  fileQuerySchema,
  fileSchema,
  toFileObject,
  uploadFormSchema,
} from "./schemas.ts";
import { receiveUpload } from "./upload.ts";

const config = { access: ["execute", "chat"] } as const;
const params = z.object({ id: fileIdSchema });
const BYTES = "application/octet-stream";

export function fileRoutes(app: App, gateway: Gateway): void {
  const { registry, store } = gateway;

  async function findFile(workspace: string, id: string): Promise<FileRecord> {
    const { files } = await registry.files.GetFiles({ workspace, ids: [id] });
    return files[0] as FileRecord;
  }

  // In a scope of its own, so that no other route takes forms or pays for the plugin's hooks.
  app.register(async (forms: App) => {
    await forms.register(multipart);
    forms.post(
      "/v1/files",
      {
        config: { ...config, documentedBody: uploadFormSchema },
        schema: {
          operationId: "uploadFile",
          summary: "Upload a file",
          consumes: ["multipart/form-data"],
          response: { 200: fileSchema },
        },
      },
      async (request) => toFileObject(await receiveUpload(request, gateway)),
    );
  });

  app.get(
    "/v1/files",
    {
      config,
      schema: {
        operationId: "listFiles",
        summary: "List the workspace's uploaded and produced files",
        querystring: fileQuerySchema,
        response: { 200: pageSchema(fileSchema) },
      },
    },
    async ({ caller: { workspace }, query: { order, ...page } }) => {
      const { files, has_more } = await registry.files.ListFiles({ workspace, ...page, oldest_first: order === "asc" });
      return toPage(files.map(toFileObject), has_more);
    },
  );

  app.get(
    "/v1/files/:id",
    { config, schema: { operationId: "getFile", summary: "Describe a file", params, response: { 200: fileSchema } } },
    async ({ caller, params: { id } }) => toFileObject(await findFile(caller.workspace, id)),
  );

  app.get(
    "/v1/files/:id/content",
    {
      config,
      schema: {
        operationId: "downloadFile",
        summary: "Download a file",
        params,
        response: { 200: { description: "The file's bytes", content: { [BYTES]: { schema: z.unknown() } } } },
      },
    },
    async ({ caller: { workspace }, params: { id } }, reply) => {
      const { filename, bytes } = await findFile(workspace, id);
      // Untrusted code writes these files, so a browser must save them and never show them.
      const headers = {
        "content-type": BYTES,
        "content-length": bytes,
        "content-disposition": contentDisposition(basename(filename)),
        "x-content-type-options": "nosniff",
      };
      const content = await store.getStream(objectKeys.file(workspace, id));
      return reply.headers(headers).send(content);
    },
  );

  app.delete(
    "/v1/files/:id",
    {
      config,
      schema: { operationId: "deleteFile", summary: "Delete a file", params, response: { 200: deletedFileSchema } },
    },
    async ({ caller, params: { id } }) => {
      await registry.files.DeleteFile({ workspace: caller.workspace, id, by_key_id: caller.id });
      return { id, object: "file" as const, deleted: true };
    },
  );
}
