import { type Attachment, sourcesOf } from "@toolyard/agents";
import { ToolyardError } from "@toolyard/errors";
import type { ToolStore } from "../tools/tool-store.ts";

export type Pinned = Attachment & { version: number };

/** Gives each attachment its tool's id and a version that exists, and checks its arguments against that version. */
export async function pinAttachments(
  tools: ToolStore,
  workspace: string,
  attachments: Attachment[],
): Promise<Pinned[]> {
  const sources = new Set(attachments.flatMap(sourcesOf));
  const offered = new Set<string>();
  const pinned: Pinned[] = [];
  for (const [index, attachment] of attachments.entries()) {
    const refuse = (field: string, message: string): never => {
      const path = `tool_refs[${index}].${field}`;
      throw new ToolyardError("validation_failed", `${path}: ${message}`, { param: path, fields: [{ path, message }] });
    };
    const notFound = (field: string) => (error: unknown) => {
      if (error instanceof ToolyardError && error.code === "not_found") return refuse(field, error.message);
      throw error;
    };
    const tool = await tools.get(workspace, attachment.tool_id).catch(notFound("tool_id"));
    const version =
      attachment.version ?? tool.live_version ?? refuse("version", `"${tool.name}" has not been published.`);
    const { built, content } = await tools.version(tool, version).catch(notFound("version"));
    const { system, argument_overrides, attachment_id } = attachment;
    const overridden = Object.keys(argument_overrides ?? {});

    if (!system && offered.has(tool._id)) refuse("tool_id", `the model is offered "${tool.name}" already.`);
    if (!system) offered.add(tool._id);
    if (tool.tool_type !== "code" && (system || overridden.length > 0 || sources.has(attachment_id))) {
      refuse("tool_id", `"${tool.name}" is a general tool; only typed tools take overrides or a part in call events.`);
    }
    const { properties, required = [], additionalProperties } = JSON.parse(built.argument_schema_json ?? "{}");
    const fromEvent = system?.arguments.map(({ name }) => name) ?? [];
    for (const [field, names] of Object.entries({ argument_overrides: overridden, "system.arguments": fromEvent })) {
      const unknown = properties && !additionalProperties && names.find((name) => !Object.hasOwn(properties, name));
      if (unknown) refuse(field, `version ${version} of "${tool.name}" has no argument "${unknown}".`);
    }
    const isAtStart = system?.triggers.every(({ event }) => event === "call_start");
    const early = system?.arguments.find(
      ({ source: { type } }) => isAtStart && (type === "tool_result" || type === "first_user_message"),
    );
    if (early) refuse("system.arguments", `there is no ${early.source.type} yet when a call starts.`);
    const given = [...overridden, ...fromEvent, ...Object.keys(JSON.parse(content.argument_defaults_json))];
    const lacking = system && (required as string[]).find((name) => !given.includes(name));
    if (lacking) refuse("system.arguments", `nothing gives "${tool.name}" its required argument "${lacking}".`);
    pinned.push({ ...attachment, tool_id: tool._id, version });
  }
  return pinned;
}
