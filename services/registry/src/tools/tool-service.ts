import { type JsonObject, parseExact } from "@toolyard/exact-json";
import type { RegistryHandlers } from "@toolyard/rpc";
import type { NewTool, ToolChanges } from "@toolyard/tools";
import { callerOf, type Registry } from "../registry.ts";
import type { ToolDocument } from "./documents.ts";
import { createTool, deleteTool, restoreDraft, restoreTool, updateTool } from "./drafts.ts";
import { deleteVersion, makeVersionLive, publishTool } from "./publishing.ts";
import { buildTool, testTool } from "./trials.ts";
import { toDetail, toRow, toVersionView } from "./views.ts";

const document = (value: unknown): { json: string } => ({ json: JSON.stringify(value) });

/** The gateway has checked each request's fields against the schemas in libs/tools. */
export function toolService(registry: Registry): RegistryHandlers["tools"] {
  const { tools, objects } = registry;
  const detail = async (tool: Promise<ToolDocument> | ToolDocument): Promise<{ json: string }> =>
    document(await toDetail(registry, await tool));

  return {
    CreateTool: async (it) => detail(createTool(registry, callerOf(it), parseExact(it.json) as NewTool)),
    UpdateTool: async (it) => detail(updateTool(registry, callerOf(it), it.tool, parseExact(it.json) as ToolChanges)),
    GetTool: async (it) => detail(tools.get(callerOf(it).workspace, it.tool)),
    ListTools: async (it) => document((await tools.list(callerOf(it).workspace, it)).map(toRow)),
    DeleteTool: async (it) => document(toRow(await deleteTool(registry, callerOf(it), it.tool))),
    RestoreTool: async (it) => detail(restoreTool(registry, callerOf(it), it.tool)),
    TestTool: async (it) =>
      document(await testTool(registry, callerOf(it), it.tool, parseExact(it.json) as JsonObject)),
    PublishTool: async (it) => document(await publishTool(registry, callerOf(it), it.tool)),
    DeleteVersion: async (it) => document(toRow(await deleteVersion(registry, callerOf(it), it.tool, it.version))),
    MakeVersionLive: async (it) => detail(makeVersionLive(registry, callerOf(it), it.tool, it.version)),
    RestoreDraft: async (it) => detail(restoreDraft(registry, callerOf(it), it.tool, it.version)),

    async BuildTool(request) {
      const { tool, problem, log } = await buildTool(
        registry,
        callerOf(request),
        request.tool,
        request.job_id || undefined,
      );
      return { tool_json: (await detail(tool)).json, failure: problem?.message, log };
    },

    async ListVersions(request) {
      const tool = await tools.get(callerOf(request).workspace, request.tool);
      return document((await tools.versions(tool)).map((version) => toVersionView(tool, version)));
    },

    async GetVersion(request) {
      const { workspace } = callerOf(request);
      const tool = await tools.get(workspace, request.tool);
      const version = await tools.version(tool, request.version);
      return document(toVersionView(tool, version, await objects.getBundle(workspace, version.content.bundle)));
    },
  };
}
