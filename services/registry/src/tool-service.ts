import { ToolyardError } from "@toolyard/errors";
import { type JsonObject, parseExact } from "@toolyard/exact-json";
import { checkPrompt } from "@toolyard/prompts";
import type { Caller, RegistryHandlers } from "@toolyard/rpc";
import { objectKeys } from "@toolyard/store";
import type { NewTool, ToolChanges } from "@toolyard/tools";
import { editTool, pasteTool, restoreGeneralDraft } from "./general/saving.ts";
import { uploadTools } from "./general/upload.ts";
import { callerOf, document } from "./handlers.ts";
import { deleteTool, restoreTool } from "./tools/deletion.ts";
import type { ToolDocument } from "./tools/documents.ts";
import { createTool, restoreDraft, updateTool } from "./tools/drafts.ts";
import { deleteVersion, makeVersionLive, publishTool } from "./tools/publishing.ts";
import type { Registry } from "./tools/registry.ts";
import { buildTool, testTool } from "./tools/trials.ts";
import { codeOf, toDetail, toRow, toVersionView } from "./tools/views.ts";

/** The gateway has checked each request's fields against the schemas in libs/tools. */
export function toolService(registry: Registry): RegistryHandlers["tools"] {
  const { tools } = registry;

  /** A call that answers with the tool as it then is. */
  function withDetail<Request extends { caller: Caller | null }>(
    act: (caller: Caller, request: Request) => Promise<ToolDocument>,
  ): (request: Request) => Promise<{ json: string }> {
    return async (request) =>
      document(await toDetail(registry, callerOf(request), await act(callerOf(request), request)));
  }

  return {
    CreateTool: withDetail((caller, { json }) => {
      const fields = parseExact(json) as NewTool;
      return (fields.tool_type === "code" ? createTool : pasteTool)(registry, caller, fields);
    }),
    UpdateTool: withDetail(async (caller, { tool: id, json }) => {
      const [tool, fields] = [await tools.get(caller.workspace, id), parseExact(json) as ToolChanges];
      return tool.tool_type === "code"
        ? updateTool(registry, caller, tool._id, fields)
        : editTool(registry, caller, tool, fields);
    }),
    GetTool: withDetail((caller, it) => tools.get(caller.workspace, it.tool)),
    RestoreTool: withDetail((caller, it) => restoreTool(registry, caller, it.tool)),
    MakeVersionLive: withDetail((caller, it) => makeVersionLive(registry, caller, it.tool, it.version)),
    RestoreDraft: withDetail(async (caller, { tool: id, version, expected_revision }) => {
      const tool = await tools.get(caller.workspace, id);
      return tool.tool_type === "code"
        ? restoreDraft(registry, caller, tool._id, version, expected_revision)
        : restoreGeneralDraft(registry, caller, tool, version, expected_revision);
    }),
    ListTools: async (it) => document((await tools.list(callerOf(it).workspace, it)).map(toRow)),
    DeleteTool: async (it) => document(toRow(await deleteTool(registry, callerOf(it), it.tool))),
    DeleteVersion: async (it) => document(toRow(await deleteVersion(registry, callerOf(it), it.tool, it.version))),
    TestTool: async (it) => ({
      json: await testTool(registry, callerOf(it), it.tool, parseExact(it.json) as JsonObject, it.pool),
    }),
    PublishTool: async (it) => document(await publishTool(registry, callerOf(it), it.tool, it.expected_revision)),
    UploadTools: async (it) => document(await uploadTools(registry, callerOf(it), it, JSON.parse(it.json))),

    async BuildTool(request) {
      const caller = callerOf(request);
      const { tool, problem, log } = await buildTool(registry, caller, request.tool, request);
      return { tool_json: JSON.stringify(await toDetail(registry, caller, tool)), failure: problem?.message, log };
    },

    async ListVersions(request) {
      const tool = await tools.get(callerOf(request).workspace, request.tool);
      return document((await tools.versions(tool)).map((version) => toVersionView(tool, version)));
    },

    async GetVersion(request) {
      const caller = callerOf(request);
      const tool = await tools.get(caller.workspace, request.tool);
      const version = await tools.version(tool, request.version);
      return document(toVersionView(tool, version, await codeOf(registry, caller, tool, version.content)));
    },

    async DownloadTool(request) {
      const { workspace, owner } = callerOf(request);
      const tool = await tools.get(workspace, request.tool);
      if (tool.owner !== owner)
        throw new ToolyardError("forbidden", `Only its owner (${tool.owner}) can download a tool.`);
      const { bundle, filename } = request.version ? (await tools.version(tool, request.version)).content : tool.draft;
      return { filename: filename ?? `${tool.name}.py`, bundle_key: objectKeys.bundle(workspace, bundle) };
    },

    async CheckPrompt(request) {
      const tool = await tools.find(callerOf(request).workspace, request.tool);
      return document({
        warnings: checkPrompt(request.tool, JSON.parse(request.json), tool?.build?.general?.importable),
      });
    },
  };
}
