/** The commands that act on the server's tools, and need no folder. */
import { type Answer, type Api, dataOf, ToolyardApiError } from "@toolyard/client";
import { connect } from "../client/connect.ts";
import { asJson, type Report, table, timeOf } from "../client/terminal.ts";
import type { CommonOptions } from "../commands/client-command.ts";
import { API_TYPES, type ToolType, typeOf } from "./tool-types.ts";
import { readArguments, typedTrial } from "./trial.ts";

const PAGE_SIZE = 200;
const SHOWN_DESCRIPTION_LENGTH = 60;

export async function listTools(options: CommonOptions & { type?: ToolType; search?: string }): Promise<Report> {
  const api = await connect(options);
  const filter = { search: options.search, tool_type: options.type && API_TYPES[options.type] };
  const tools: Answer<"listTools"> = [];
  for (let offset = 0; offset === tools.length; offset += PAGE_SIZE) {
    const query = { ...filter, offset, limit: PAGE_SIZE };
    tools.push(...(await dataOf(api.GET("/v1/agents/tools", { params: { query } }))));
  }
  const ifEmpty =
    options.search || options.type ? "No tool matches." : "No tools. `toolyard tools init NAME` starts one.";
  const text = table(tools, ifEmpty, {
    NAME: (tool) => tool.name,
    TYPE: typeOf,
    LIVE: (tool) => tool.live_version,
    LATEST: (tool) => tool.latest_version,
    UPDATED: (tool) => timeOf(tool.updated_at),
    DESCRIPTION: (tool) => tool.description.trim().slice(0, SHOWN_DESCRIPTION_LENGTH),
  });
  return { json: tools, text };
}

export async function listVersions(name: string, options: CommonOptions): Promise<Report> {
  const versions = await versionsOf(await connect(options), name);
  const text = table(versions, `${name} has not been published.`, {
    VERSION: (version) => version.version_number,
    LIVE: (version) => (version.is_live ? "live" : ""),
    PUBLISHED: (version) => timeOf(version.published_at),
    BY: (version) => version.published_by,
  });
  return { json: versions, text };
}

export async function rollBackTool(id: string, wanted: number | undefined, options: CommonOptions): Promise<Report> {
  const api = await connect(options);
  const version = wanted ?? (await versionBeforeLive(api, id));
  const { name, live_version } = await dataOf(
    api.POST("/v1/agents/tools/{id}/rollback", { params: { path: { id } }, body: { version } }),
  );
  return { json: { name, live_version }, text: `${name}: version ${live_version} is now live` };
}

export async function callTool(id: string, options: CommonOptions & { input: string }): Promise<Report> {
  const request = { params: { path: { id } }, body: { arguments: readArguments(options.input) } };
  const api = await connect(options);
  const invoked = api.POST("/v1/agents/tools/{id}/invoke", { ...request, parseAs: "text" });
  const call = await typedTrial(invoked).catch(async (error: unknown) => {
    // The server's own advice is for callers of the API.
    if (error instanceof ToolyardApiError && error.status === 400 && (await isGeneral(api, id)))
      throw new Error(`${id} is a general tool. Run code that imports it: toolyard run FILE --tool ${id}`);
    throw error;
  });
  return { json: call, text: asJson(call.output) };
}

async function isGeneral(api: Api, name: string): Promise<boolean> {
  const query = { name, tool_type: API_TYPES.general };
  return (await dataOf(api.GET("/v1/agents/tools", { params: { query } }))).length > 0;
}

function versionsOf(api: Api, id: string): Promise<Answer<"listVersions">> {
  return dataOf(api.GET("/v1/agents/tools/{id}/versions", { params: { path: { id } } }));
}

async function versionBeforeLive(api: Api, name: string): Promise<number> {
  const newestFirst = await versionsOf(api, name);
  const earlier = newestFirst.find((_, index) => newestFirst[index - 1]?.is_live);
  if (!earlier) throw new Error(`${name} has no version before the live one.`);
  return earlier.version_number;
}
