/**
 * Neighbouring releases share the bus during an upgrade, so a message may come from a later release than its reader.
 * A schema says what this release writes. Its tolerant form reads what a later one may write.
 */
import { z } from "zod";

const fallbacks = z.registry<{ value: string | number | null }>();
const tolerantForms = new WeakMap<z.ZodType, z.core.$ZodType>();

/** Gives a closed set of values the one that a tolerant reader takes for any that it does not know. */
export function withFallback<Schema extends z.ZodType<string | number | null>>(
  schema: Schema,
  value: z.output<Schema>,
): Schema {
  fallbacks.add(schema, { value });
  return schema;
}

export function fallbackOf(schema: z.core.$ZodType): string | number | null | undefined {
  return fallbacks.get(schema)?.value;
}

/**
 * At any depth, the result passes over unknown fields, takes the fallback for an unknown value, and leaves out of a
 * list the items of a union that it cannot read. It throws for an enum without a fallback, so that none is forgotten.
 */
export function tolerant<Schema extends z.ZodType>(schema: Schema): z.ZodType<z.output<Schema>> {
  if (!tolerantForms.has(schema)) tolerantForms.set(schema, loosen(schema));
  return tolerantForms.get(schema) as z.ZodType<z.output<Schema>>;
}

function loosen(schema: z.core.$ZodType): z.core.$ZodType {
  const fallback = fallbackOf(schema);
  if (fallback !== undefined) return z.catch(schema, fallback);
  if (schema instanceof z.ZodEnum) throw new TypeError(`the enum of ${schema.options.join(", ")} has no fallback`);
  if (schema instanceof z.ZodObject) {
    const shape = Object.fromEntries(Object.entries(schema.shape).map(([name, field]) => [name, loosen(field)]));
    return schema.clone({ ...schema.def, shape, catchall: undefined });
  }
  if (schema instanceof z.ZodArray) {
    const { element } = schema;
    if (!(element instanceof z.ZodDiscriminatedUnion)) return schema.clone({ ...schema.def, element: loosen(element) });
    return z.preprocess((list) => (Array.isArray(list) ? list.filter((it) => z.validate(element, it)) : list), schema);
  }
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodNullable || schema instanceof z.ZodDefault) {
    return z.clone(schema, { ...schema.def, innerType: loosen(schema.unwrap()) });
  }
  return schema;
}
