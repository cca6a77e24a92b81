/** Chooses the protobuf type for the values that a zod schema gives. The schema's checks are not run here. */
import { isJsonObject } from "@toolyard/exact-json";
import { fallbackOf } from "@toolyard/jobs";
import { z } from "zod";
import * as wire from "./wire-types.ts";

type Schema = z.core.$ZodType;

/** These are kept by a schema's definition, which the copy that `.describe()` makes shares. */
const names = new WeakMap<object, string>();

/** Names the message or enum of an object, a union or an enum. One without a name is called after the field that holds it. */
export function named<Named extends Schema>(name: string, schema: Named): Named {
  names.set(schema._zod.def, name);
  return schema;
}

export function wireTypeOf(schema: Schema, nameByPlace: string): wire.WireType {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  const name = names.get(def) ?? nameByPlace;
  switch (def.type) {
    case "string":
      return wire.text;
    case "number":
      return wire.scalar((schema as z.ZodNumber).format?.includes("int") ? "int64" : "double", 0);
    case "boolean":
      return wire.scalar("bool", false);
    case "null":
      return { name: "bool", encode: () => true, decode: () => null };
    case "unknown":
      return wire.userJson;
    case "enum":
    case "literal": {
      const values = valuesOf(schema);
      if (values.every((value) => typeof value === "string")) {
        const type = wire.enumeration(name, values);
        return { ...type, decode: (value) => type.decode(value) ?? fallbackOf(schema) };
      }
      return typeof values[0] === "boolean" ? wire.scalar("bool", false) : wire.scalar("int64", 0);
    }
    case "object":
      return wire.message(
        name,
        Object.entries(def.shape).map(([key, field]) => [key, wireTypeOf(field, name + wire.pascalCase(key))]),
      );
    case "union": {
      const { discriminator } = def as Partial<z.core.$ZodDiscriminatedUnionDef>;
      return wire.oneof(name, () => def.options.map((option) => caseOf(option, name, discriminator)));
    }
    case "array":
      return wire.repeated(wireTypeOf(def.element, name));
    case "record":
      return wire.entries(wireTypeOf(def.valueType, name));
    case "nullable":
      if (def.innerType instanceof z.ZodOptional) return wireTypeOf(z.nullish(def.innerType.unwrap()), name);
      return wire.nullable(wireTypeOf(def.innerType, name));
    case "optional": {
      const inner = wireTypeOf(def.innerType, name);
      return def.innerType._zod.optin === "optional" ? inner : wire.optional(inner, () => undefined);
    }
    case "default": {
      const inner = wireTypeOf(def.innerType, name);
      const isEmptyWhenAbsent = inner.label === "repeated" && Object.keys(def.defaultValue as object).length === 0;
      return isEmptyWhenAbsent ? inner : wire.optional(inner, () => def.defaultValue);
    }
    case "pipe":
      // A transform does not say what it gives, so it must give the type that it takes.
      return wireTypeOf(def.out instanceof z.ZodTransform ? def.in : def.out, name);
    case "lazy":
      return wireTypeOf(def.getter(), name);
  }
  if (schema === bytesSchema) return wire.scalar("bytes", Buffer.alloc(0));
  throw new Error(`${name} is a zod "${def.type}", which has no protobuf type.`);
}

export const bytesSchema: z.ZodType<Buffer, Buffer> = z.instanceof(Buffer);

function valuesOf(schema: Schema | undefined): unknown[] {
  return [...(schema?._zod.values ?? [])];
}

function caseOf(option: Schema, unionName: string, discriminator: string | undefined): wire.Case {
  const [tag, matches] = tagOf(option, discriminator);
  const key = wire.snakeCase(names.get(option._zod.def) ?? tag);
  const type = wire.withoutLabel(wireTypeOf(option, unionName + wire.pascalCase(key)));
  // An alternative with a value that only a newer release knows is as unknown as a new alternative.
  const enums = Object.entries(option instanceof z.ZodObject ? option.shape : {}).filter(
    ([, field]) => field instanceof z.ZodEnum,
  );
  const decode = (value: unknown): unknown => {
    const decoded = type.decode(value) as Record<string, unknown>;
    return enums.every(([name]) => name in decoded) ? decoded : undefined;
  };
  return { field: [key, { ...type, decode }], matches };
}

/** Objects are told apart by their discriminator or else by their first field, and other values by their types. */
function tagOf(option: Schema, discriminator: string | undefined): [string, wire.Case["matches"]] {
  const { def } = (option as z.core.$ZodTypes)._zod;
  if (def.type === "object" && discriminator) {
    const tags = valuesOf(def.shape[discriminator]);
    return [String(tags[0]), (value) => tags.includes(value[discriminator])];
  }
  if (def.type === "object") {
    const [first = ""] = Object.keys(def.shape);
    return [first, (value) => value?.[first] !== undefined];
  }
  if (def.type === "array") return ["list_value", Array.isArray];
  if (def.type === "record") return ["record_value", isJsonObject];
  const values = valuesOf(option);
  if (values.length > 0) return [`${values[0]}_value`, (value) => values.includes(value)];
  return [`${def.type}_value`, (value) => typeof value === def.type];
}
