import { z } from "zod";
import { code, sentences, table } from "./markdown.ts";

type Schema = z.core.JSONSchema.JSONSchema;

const variantsOf = (schema: Schema): Schema[] => (schema.anyOf ?? schema.oneOf)?.flatMap(variantsOf) ?? [schema];
const itemsOf = (schema: Schema): Schema => (schema.items ?? {}) as Schema;

/** A message's fields, nested ones by their paths. Those named in `closed` are listed without their own fields. */
export function fieldTable(message: z.ZodType, io: "input" | "output", closed: string[] = []): string {
  const rows: string[][] = [];
  const listedAt = new Map<string, string>();

  function list(schema: Schema, path: string): void {
    const variants = variantsOf(schema);
    for (const array of variants.filter(({ type }) => type === "array")) list(itemsOf(array), `${path}[]`);
    const objects = variants.filter(({ properties }) => properties);
    if (objects.length === 0) return;

    const shape = JSON.stringify(objects.map(({ properties }) => properties));
    const first = listedAt.get(shape);
    const ownRow = rows.at(-1);
    if (first && ownRow) {
      ownRow[2] = sentences(ownRow[2], `As ${code(first)}`);
      return;
    }
    listedAt.set(shape, path);

    for (const { properties = {}, required = [] } of objects) {
      for (const [name, field] of Object.entries(properties) as [string, Schema][]) {
        if (!path && !field.description) throw new Error(`The field ${name} needs a description in its schema.`);
        const isOptional = !required.includes(name);
        const fallback = isOptional && field.default !== undefined && code(JSON.stringify(field.default));
        const full = path ? `${path}.${name}` : name;
        const meaning = sentences(field.description, fallback && `Default: ${fallback}`);
        rows.push([code(isOptional ? `${full}?` : full), typeOf(field), meaning]);
        if (!closed.includes(full)) list(field, full);
      }
    }
  }

  list(z.toJSONSchema(message, { io, unrepresentable: "any" }), "");
  return table(["Field", "Type", "Meaning"], rows);
}

function typeOf(schema: Schema): string {
  const names = variantsOf(schema).flatMap((variant) => {
    if (variant.const !== undefined) return code(variant.const);
    if (variant.enum) return variant.enum.map(code);
    if (variant.type !== "array") return variant.type ?? "JSON";
    const item = typeOf(itemsOf(variant));
    return item.includes(",") ? `(${item})[]` : `${item}[]`;
  });
  return [...new Set(names)].join(", ");
}
