import type { Caller, FileRecord } from "@toolyard/rpc";
import { objectKeys } from "@toolyard/store";
import { z } from "zod";
import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";
import { downloadResponse, sendDownload } from "../http/downloads.ts";
import { withForms } from "../http/forms.ts";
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

export function fileRoutes(app: App, gateway: Gateway): void {
  const { registry, store } = gateway;

  async function findFile({ workspace, id: key_id }: Caller, id: string): Promise<FileRecord> {
    const { files } = await registry.files.GetFiles({ workspace, key_id, ids: [id] });
    return files[0] as FileRecord;
  }

  withForms(app, (forms) => {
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
    async ({ caller: { workspace, id: key_id }, query: { order, ...page } }) => {
      const { files, has_more } = await registry.files.ListFiles({
        workspace,
        key_id,
        ...page,
        oldest_first: order === "asc",
      });
      return toPage(files.map(toFileObject), has_more);
    },
  );

  app.get(
    "/v1/files/:id",
    { config, schema: { operationId: "getFile", summary: "Describe a file", params, response: { 200: fileSchema } } },
    async ({ caller, params: { id } }) => toFileObject(await findFile(caller, id)),
  );

  app.get(
    "/v1/files/:id/content",
    {
      config,
      schema: {
        operationId: "downloadFile",
        summary: "Download a file",
        params,
        response: downloadResponse,
      },
    },
    async ({ caller, params: { id } }, reply) => {
      const { filename, bytes } = await findFile(caller, id);
      return sendDownload(reply, filename, await store.getStream(objectKeys.file(caller.workspace, id)), bytes);
    },
  );

  app.delete(
    "/v1/files/:id",
    {
      config,
      schema: { operationId: "deleteFile", summary: "Delete a file", params, response: { 200: deletedFileSchema } },
    },
    async ({ caller, params: { id } }) => {
      await registry.files.DeleteFile({ workspace: caller.workspace, id, key_id: caller.id });
      return { id, object: "file" as const, deleted: true };
    },
  );
}
