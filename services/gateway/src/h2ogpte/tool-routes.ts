import { ToolyardError } from "@toolyard/errors";
import type { Caller } from "@toolyard/rpc";
import {
  JOB_DEADLINE,
  type ToolDetail,
  toolChangesSchema,
  type UploadOptions,
  uploadOptionsSchema,
} from "@toolyard/tools";
import type { FastifyRequest } from "fastify";
import { z } from "zod";
import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";
import { downloadResponse, sendDownload } from "../http/downloads.ts";
import { needsOneFile, withForms } from "../http/forms.ts";
import { parseInput } from "../http/validation.ts";
import { toolParams as params } from "../tools/shared.ts";
import { AGENTS, config, countSchema, generalTool, generalTools, idsOf, idsParams } from "./shared.ts";
import { readToolForm, type ToolForm, toolFormSchema } from "./tool-form.ts";

const CUSTOM_TOOLS = `${AGENTS}/custom_tools`;
const consumes = ["multipart/form-data"];
const formConfig = { ...config, documentedBody: toolFormSchema.extend({ file: z.file().optional() }) };

const savedSchema = z.object({ agent_custom_tool_id: z.string() });
const customToolSchema = z.object({
  id: z.string(),
  tool_name: z.string(),
  tool_type: z.string(),
  tool_args: z.object({
    tool_name: z.string(),
    description: z.string(),
    system_prompt: z.string(),
    enable_by_default: z.boolean(),
  }),
  owner_email: z.string(),
  file_name: z.string().nullable(),
});

export function customToolRoutes(app: App, { registry: { tools }, store, settings }: Gateway): void {
  const formOf = (request: FastifyRequest): Promise<ToolForm> =>
    readToolForm(request, settings.TOOLYARD_MAX_TOOL_UPLOAD_BYTES);

  async function upload(caller: Caller, file: ToolForm["file"], given: Partial<UploadOptions>): Promise<ToolDetail[]> {
    if (!file) throw needsOneFile();
    // The schema reads a form, where every value is text.
    const texts = Object.entries(given).flatMap(([name, value]) => (value === undefined ? [] : [[name, `${value}`]]));
    const options = parseInput(uploadOptionsSchema, Object.fromEntries(texts));
    return (await tools.UploadTools({ caller, ...file, options }, JOB_DEADLINE)).tools;
  }

  withForms(app, (forms) => {
    forms.post(
      CUSTOM_TOOLS,
      {
        config: formConfig,
        schema: {
          operationId: "addCustomAgentTool",
          summary: "Add general tools",
          consumes,
          response: { 201: z.array(savedSchema) },
        },
      },
      async (request, reply) => {
        const { file, fields, unzip } = await formOf(request);
        const added = await upload(request.caller, file, {
          ...fields,
          enable_by_default: fields.enable_by_default ?? true,
          generate_prompt: true,
          unzip,
        });
        return reply.code(201).send(added.map(({ id }) => ({ agent_custom_tool_id: id })));
      },
    );

    forms.put(
      `${CUSTOM_TOOLS}/:id`,
      {
        config: formConfig,
        schema: {
          operationId: "updateCustomAgentTool",
          summary: "Change a general tool's fields or its file",
          consumes,
          params,
          response: { 200: savedSchema },
        },
      },
      async (request) => {
        const { caller } = request;
        const tool = await generalTool(tools, caller, request.params.id);
        const { file, fields, expected_revision } = await formOf(request);
        if (!file) {
          const changes = parseInput(toolChangesSchema, { ...fields, expected_revision });
          await tools.UpdateTool({ caller, tool: tool.id, changes }, JOB_DEADLINE);
        } else if ((fields.name ?? tool.name) === tool.name) {
          // An upload finds its tool by name, which must still be this tool's.
          const replacing = { name: tool.name, replace: true, expected_revision: expected_revision ?? tool.revision };
          await upload(caller, file, { ...fields, ...replacing });
        } else {
          const message = `A new file cannot rename ${tool.name}. Add it as a new tool.`;
          throw new ToolyardError("invalid_request", message, { param: "tool_args.tool_name" });
        }
        return { agent_custom_tool_id: tool.id };
      },
    );
  });

  app.get(
    CUSTOM_TOOLS,
    {
      config,
      schema: {
        operationId: "listCustomAgentTools",
        summary: "List general tools",
        response: { 200: z.array(customToolSchema) },
      },
    },
    ({ caller }) => Array.fromAsync(generalTools(tools, caller), toCustomTool),
  );

  app.get(
    `${CUSTOM_TOOLS}/:id`,
    {
      config,
      schema: {
        operationId: "getCustomAgentTool",
        summary: "Describe a general tool",
        params,
        response: { 200: customToolSchema },
      },
    },
    async ({ caller, params: { id } }) => toCustomTool(await generalTool(tools, caller, id)),
  );

  app.get(
    `${CUSTOM_TOOLS}/:id/download`,
    {
      config,
      schema: {
        operationId: "downloadCustomAgentTool",
        summary: "The bytes that were uploaded, for the tool's owner",
        params,
        response: downloadResponse,
      },
    },
    async ({ caller, params: { id } }, reply) => {
      const { filename, bundle_key } = await tools.DownloadTool({ caller, tool: id });
      return sendDownload(reply, filename, await store.getStream(bundle_key));
    },
  );

  app.delete(
    `${CUSTOM_TOOLS}/:id`,
    {
      config,
      schema: {
        operationId: "deleteCustomAgentTools",
        summary: "Delete general tools",
        params: idsParams,
        response: { 200: countSchema },
      },
    },
    async ({ caller, params }) => {
      const found = new Set<string>();
      for (const id of idsOf(params)) found.add((await generalTool(tools, caller, id)).id);
      for (const tool of found) await tools.DeleteTool({ caller, tool });
      return { count: found.size };
    },
  );
}

function toCustomTool(tool: ToolDetail): z.input<typeof customToolSchema> {
  const { id, name: tool_name, tool_type, description, system_prompt, enable_by_default } = tool;
  return {
    id,
    tool_name,
    tool_type,
    tool_args: { tool_name, description, system_prompt, enable_by_default },
    owner_email: tool.owner,
    file_name: tool.filename,
  };
}
