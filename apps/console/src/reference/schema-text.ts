export interface JsonSchema {
  type?: string | string[];
  description?: string;
  format?: string;
  default?: unknown;
  const?: unknown;
  enum?: unknown[];
  anyOf?: JsonSchema[];
  oneOf?: JsonSchema[];
  items?: JsonSchema;
  properties?: Record<string, JsonSchema>;
  additionalProperties?: JsonSchema | boolean;
  required?: string[];
}

/** A schema in TypeScript's notation, which is far shorter to read. */
export function describe(schema: JsonSchema, indent = ""): string {
  const { type, items, properties, additionalProperties: values, required = [] } = schema;
  const choices = schema.enum ?? (schema.const === undefined ? undefined : [schema.const]);
  if (choices) return choices.map((choice) => JSON.stringify(choice)).join(" | ");
  const alternatives = schema.anyOf ?? schema.oneOf;
  if (alternatives) return alternatives.map((it) => describe(it, indent)).join(" | ");
  if (items) return `Array<${describe(items, indent)}>`;
  if (schema.format === "binary") return "file";
  if (!properties)
    return typeof values === "object"
      ? `Record<string, ${describe(values, indent)}>`
      : [type ?? "any"].flat().join(" | ");
  const inner = `${indent}  `;
  const lines = Object.entries(properties).map(([name, it]) => {
    const remark = it.description ? `${inner}// ${it.description}\n` : "";
    const fallback = it.default === undefined ? "" : ` = ${JSON.stringify(it.default)}`;
    return `${remark}${inner}${name}${required.includes(name) ? "" : "?"}: ${describe(it, inner)}${fallback}\n`;
  });
  return `{\n${lines.join("")}${indent}}`;
}
