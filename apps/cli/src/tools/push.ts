import { isUtf8 } from "node:buffer";
import { basename } from "node:path";
import { type Api, asForm, buildTool, dataOf } from "@toolyard/client";
import { allowStatus } from "../client/connect.ts";
import { note, printable, withProgress } from "../client/terminal.ts";
import { changedFields, type ToolFields, toFields } from "./fields.ts";
import type { LocalTool } from "./manifest.ts";
import { getSource, getTool, type Tool } from "./remote-tool.ts";
import { typeOf } from "./tool-types.ts";

export interface Pushed {
  tool: Tool;
  changed: boolean;
}

/** Makes the draft match the local tool, and builds it. It makes no version, and writes nothing if they match. */
export async function push(api: Api, local: LocalTool): Promise<Pushed> {
  const { name, type } = local.manifest;
  const before = await getTool(api, name).catch(allowStatus(404));
  if (before && typeOf(before) !== type)
    throw new Error(`It is a ${typeOf(before)} tool on the server. Give this one another name, or delete that one.`);
  const changed = !before || !(await matches(api, local, before));
  const save = type === "typed" ? saveTyped : saveGeneral;
  let tool = changed ? await withProgress(`Pushing ${name}`, () => save(api, local, before)) : before;
  if (type === "typed" && tool.schema_stale) {
    const onLog = (text: string): void => void process.stderr.write(printable(text));
    // The revision stays the pushed one, also if someone edits the draft during the build.
    tool = {
      ...(await withProgress(`Building ${name}`, () => buildTool(api, tool.id, onLog))),
      revision: tool.revision,
    };
  }
  for (const warning of tool.warnings) note(`Warning: ${name}: ${warning}`);
  return { tool, changed };
}

async function matches(api: Api, { manifest, source, sourcePath }: LocalTool, tool: Tool): Promise<boolean> {
  return (
    Object.keys(changedFields(manifest, tool)).length === 0 &&
    // After someone else's edit, only naming the secrets again gives them back.
    tool.gate_status.static.secrets_granted.passed &&
    (manifest.type === "typed" || tool.filename === basename(sourcePath)) &&
    Boolean((await getSource(api, tool))?.equals(source))
  );
}

function saveTyped(api: Api, { manifest, source, sourcePath }: LocalTool, before: Tool | undefined): Promise<Tool> {
  if (!isUtf8(source)) throw new Error(`${sourcePath} is not UTF-8 text.`);
  const fields = { ...toFields(manifest), code_src: source.toString() };
  if (before) return update(api, before, fields);
  return dataOf(api.POST("/v1/agents/tools", { body: { ...fields, name: manifest.name, tool_type: "code" } }));
}

/** An upload carries the source, and an edit then sets what a form cannot. */
async function saveGeneral(api: Api, local: LocalTool, before: Tool | undefined): Promise<Tool> {
  const { manifest, source, sourcePath } = local;
  const { system_prompt = before?.system_prompt, description, dependencies, declared_secrets } = toFields(manifest);
  const form = asForm({
    name: manifest.name,
    description,
    system_prompt,
    generate_prompt: !system_prompt,
    dependencies: JSON.stringify(dependencies),
    declared_secrets: JSON.stringify(declared_secrets),
    replace: !!before,
    expected_revision: before?.revision,
    publish: false,
    file: new File([source], basename(sourcePath)),
  });
  const uploaded = (await dataOf(api.POST("/v1/agents/tools/upload", form))).tools[0] as Tool;
  return update(api, uploaded, changedFields(manifest, uploaded));
}

function update(api: Api, { id, revision }: Tool, fields: ToolFields): Promise<Tool> {
  const body = { ...fields, expected_revision: revision, publish: false as const };
  return dataOf(api.PATCH("/v1/agents/tools/{id}", { params: { path: { id } }, body }));
}
