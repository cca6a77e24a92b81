import { ToolyardError } from "@toolyard/errors";
import { type ContainerEntry, requireRunning } from "@toolyard/jobs";
import type { Caller } from "@toolyard/rpc";
import { objectKeys } from "@toolyard/store";
import { z } from "zod";
import { fileIdSchema } from "../files/schemas.ts";
import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";
import { downloadResponse, sendDownload } from "../http/downloads.ts";
import { wrongContentType } from "../http/errors.ts";
import { withForms } from "../http/forms.ts";
import { pageSchema, toPage } from "../http/pages.ts";
import { parseInput } from "../http/validation.ts";
import { copyFilesIn, uploadInto } from "./placing.ts";
import {
  CONTAINERS,
  config,
  containerFileSchema,
  containerParams,
  pageQuerySchema,
  toContainerFile,
} from "./schemas.ts";

const FILES = `${CONTAINERS}/:id/files`;
const params = containerParams.extend({ file_id: fileIdSchema });
const response = { 200: containerFileSchema };

export function containerFileRoutes(app: App, gateway: Gateway): void {
  const { registry, store } = gateway;

  async function listFiles({ workspace, id: key_id }: Caller, id: string): Promise<ContainerEntry[]> {
    const { entries } = await registry.containers.ListContainerEntries({ workspace, key_id, id });
    return entries.filter(({ kind }) => !kind);
  }

  async function findFile(caller: Caller, { id, file_id }: z.output<typeof params>): Promise<ContainerEntry> {
    const file = (await listFiles(caller, id)).find((entry) => [entry.id, entry.file_id].includes(file_id));
    if (!file)
      throw new ToolyardError(
        "not_found",
        `The container has no file with the id "${file_id}". A file gets a new id when it changes.`,
      );
    return file;
  }

  withForms(app, (forms) => {
    forms.post(
      FILES,
      {
        config: {
          ...config,
          documentedBody: z.object({ file: z.file().optional(), file_id: fileIdSchema.optional() }),
        },
        schema: {
          operationId: "addContainerFile",
          summary: "Upload a file into a container, or copy one in by its `file_id`",
          consumes: ["multipart/form-data", "application/json"],
          params: containerParams,
          response,
        },
      },
      async (request) => {
        const { workspace, id: key_id } = request.caller;
        const container = await gateway.containers.get({ workspace, key_id, tool: request.params.id });
        requireRunning(container);
        if (!request.isMultipart() && request.body === undefined) throw wrongContentType(request);
        const [entry] = await (request.isMultipart()
          ? uploadInto(gateway, request, container)
          : copyFilesIn(gateway, request.caller, container, [
              parseInput(z.object({ file_id: fileIdSchema }), request.body).file_id,
            ]));
        return toContainerFile(container.id, entry as ContainerEntry);
      },
    );
  });

  app.get(
    FILES,
    {
      config,
      schema: {
        operationId: "listContainerFiles",
        summary: "List a container's files",
        params: containerParams,
        querystring: pageQuerySchema,
        response: { 200: pageSchema(containerFileSchema) },
      },
    },
    async ({ caller, params: { id }, query: { limit, order, after } }) => {
      // Ids begin with the time, so a page can follow a file that has been deleted.
      const sign = order === "asc" ? 1 : -1;
      const compare = (a: string, b: string): number => sign * (Number(a > b) - Number(a < b));
      const rest = (await listFiles(caller, id))
        .filter((it) => !after || compare(it.id, after) > 0)
        .sort((a, b) => compare(a.id, b.id));
      return toPage(
        rest.slice(0, limit).map((entry) => toContainerFile(id, entry)),
        rest.length > limit,
      );
    },
  );

  app.get(
    `${FILES}/:file_id`,
    { config, schema: { operationId: "getContainerFile", summary: "Describe a container's file", params, response } },
    async ({ caller, params }) => toContainerFile(params.id, await findFile(caller, params)),
  );

  app.get(
    `${FILES}/:file_id/content`,
    {
      config,
      schema: {
        operationId: "downloadContainerFile",
        summary: "Download a container's file",
        params,
        response: downloadResponse,
      },
    },
    async ({ caller, params }, reply) => {
      const { id, path, bytes } = await findFile(caller, params);
      return sendDownload(
        reply,
        path,
        await store.getStream(objectKeys.containerFile(caller.workspace, params.id, id)),
        bytes,
      );
    },
  );

  const deleted = z.object({ id: z.string(), object: z.literal("container.file.deleted"), deleted: z.boolean() });
  app.delete(
    `${FILES}/:file_id`,
    {
      config,
      schema: {
        operationId: "deleteContainerFile",
        summary: "Delete a container's file",
        params,
        response: { 200: deleted },
      },
    },
    async ({ caller, params }) => {
      const { id, path } = await findFile(caller, params);
      await registry.containers.RemoveContainerFile({
        workspace: caller.workspace,
        key_id: caller.id,
        id: params.id,
        entry_id: id,
        path,
      });
      return { id, object: "container.file.deleted" as const, deleted: true };
    },
  );
}
