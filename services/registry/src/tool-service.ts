import { ToolyardError } from "@toolyard/errors";
import { checkPrompt } from "@toolyard/prompts";
import type { Caller, RegistryHandlers } from "@toolyard/rpc";
import { objectKeys } from "@toolyard/store";
import type { ToolDetail } from "@toolyard/tools";
import { editTool, pasteTool, restoreGeneralDraft } from "./general/saving.ts";
import { uploadTools } from "./general/upload.ts";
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

  /** A method that answers with the tool as it then is. */
  function withDetail<Request extends { caller: Caller }>(
    act: (caller: Caller, request: Request) => Promise<ToolDocument>,
  ): (request: Request) => Promise<ToolDetail> {
    return async (request) => toDetail(registry, request.caller, await act(request.caller, request));
  }

  return {
    CreateTool: withDetail((caller, { fields }) =>
      (fields.tool_type === "code" ? createTool : pasteTool)(registry, caller, fields),
    ),
    UpdateTool: withDetail(async (caller, { tool: id, changes }) => {
      const tool = await tools.get(caller.workspace, id);
      return tool.tool_type === "code"
        ? updateTool(registry, caller, tool._id, changes)
        : editTool(registry, caller, tool, changes);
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
    ListTools: async (it) => ({ tools: (await tools.list(it.caller.workspace, it)).map(toRow) }),
    DeleteTool: async (it) => toRow(await deleteTool(registry, it.caller, it.tool)),
    DeleteVersion: async (it) => toRow(await deleteVersion(registry, it.caller, it.tool, it.version)),
    TestTool: (it) => testTool(registry, it.caller, it.tool, it.arguments, it.pool),
    PublishTool: (it) => publishTool(registry, it.caller, it.tool, it.expected_revision),
    UploadTools: (it) => uploadTools(registry, it.caller, it, it.options),

    async BuildTool(request) {
      const { caller } = request;
      const { tool, problem, log } = await buildTool(registry, caller, request.tool, request);
      return { tool: await toDetail(registry, caller, tool), failure: problem?.message ?? "", log };
    },

    async ListVersions(request) {
      const tool = await tools.get(request.caller.workspace, request.tool);
      return { versions: (await tools.versions(tool)).map((version) => toVersionView(tool, version)) };
    },

    async GetVersion(request) {
      const { caller } = request;
      const tool = await tools.get(caller.workspace, request.tool);
      const version = await tools.version(tool, request.version);
      return toVersionView(tool, version, await codeOf(registry, caller, tool, version.content));
    },

    async DownloadTool(request) {
      const { workspace, owner } = request.caller;
      const tool = await tools.get(workspace, request.tool);
      if (tool.owner !== owner)
        throw new ToolyardError("forbidden", `Only its owner (${tool.owner}) can download a tool.`);
      const { bundle, filename } = request.version ? (await tools.version(tool, request.version)).content : tool.draft;
      return { filename: filename ?? `${tool.name}.py`, bundle_key: objectKeys.bundle(workspace, bundle) };
    },

    async CheckPrompt({ caller, name, system_prompt }) {
      const tool = await tools.find(caller.workspace, name);
      return { warnings: checkPrompt(name, system_prompt, tool?.build?.general?.importable) };
    },
  };
}
