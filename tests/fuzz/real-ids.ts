import type { StoredIds } from "../support/one-of-each.ts";

/**
 * Changes an OpenAPI document so that wherever it asks for an id, one that exists is a choice beside any other.
 * Random ids alone would get no further than a 404.
 */
export function offerRealIds(document, ids: StoredIds) {
  const tools = [ids.typedTool, ids.generalTool];
  const idsByCollection = {
    files: [ids.file],
    containers: [ids.container],
    tools,
    custom_tools: [ids.generalTool],
    keys: [ids.secret],
    agents: [ids.agent],
    executions: [ids.execution],
  };
  const byParameter = { name: ["TOKEN"], version: [1, 2], call_id: [ids.call], file_id: [ids.containerFile] };
  const byField = {
    tool: ["greeter", "shout"],
    tool_id: tools,
    agent_id: [ids.agent],
    call_id: [ids.call],
    container: [ids.container],
    file_id: [ids.file],
    pool: ["default"],
    language: ["python"],
  };
  const either = (schema: object, real?: unknown[]) => (real ? { anyOf: [{ enum: real }, schema] } : schema);

  function offerInFields(node: unknown) {
    if (typeof node !== "object" || node === null) return;
    Object.values(node).forEach(offerInFields);
    const { properties = {} } = node as { properties?: Record<string, object> };
    for (const [name, real] of Object.entries(byField))
      if (properties[name]) properties[name] = either(properties[name], real);
  }

  for (const [path, operations] of Object.entries(document.paths)) {
    const id = idsByCollection[/(\w+)\/\{id\}/.exec(path)?.[1]];
    for (const { parameters = [], requestBody } of Object.values(operations)) {
      for (const parameter of parameters.filter((it) => it.in === "path"))
        parameter.schema = either(parameter.schema, { ...byParameter, id }[parameter.name]);
      offerInFields(requestBody);
    }
  }
  return document;
}
