import { z } from "zod";
import { rebuild } from "./rebuild.ts";

export type JsonObject = Record<string, unknown>;

/** Node has these, but TypeScript's library does not describe them yet. */
const json = JSON as typeof JSON & { rawJSON(text: string): object; isRawJSON(value: unknown): boolean };

/** A number that JavaScript might round or spell differently. A match inside a string costs only time. */
const MAYBE_INEXACT = /(?:^|[[:,\s])(?:-0|-?(?:[\d.]{16}|\d+\.\d*0(?!\d)|[\d.]+[eE]|0\.000000))/;

/** The opening quote of a key that looks like an integer. JavaScript puts such keys first, in ascending order. */
const INTEGER_KEY = /"(?<=[{,]\s*")(?=(?:\d|\\u003\d){1,10}"\s*:)/;

export function mayBeInexact(text: string): boolean {
  return MAYBE_INEXACT.test(text) || INTEGER_KEY.test(text);
}

/**
 * Like JSON.parse, but JSON.stringify gives every number back as it was written (2^53 + 1, and 1.0 too),
 * and every key in its place.
 */
export function parseExact(text: string): unknown {
  if (!mayBeInexact(text)) return JSON.parse(text);
  // This throws if the text is not JSON.
  JSON.parse(text);
  // A long list often repeats a number, such as 0.0, and a raw number takes much memory.
  let last: { written: string; value: unknown } | undefined;
  const numberOf = (written: string): unknown => {
    if (written === last?.written) return last.value;
    const number = Number(written);
    last = { written, value: String(number) === written ? number : json.rawJSON(written) };
    return last.value;
  };
  return rebuild(text, numberOf, objectOf);
}

/** The plain object behind each of `objectOf`'s proxies, which is several times quicker to go through. */
const unordered = new WeakMap<object, object>();

/** Like Object.fromEntries, but keys that look like integers keep their places too. */
export function objectOf(entries: [string, unknown][]): JsonObject {
  const object = Object.fromEntries(entries);
  if (!entries.some(([key]) => /^\d/.test(key))) return object;
  if (Object.keys(object).every((key, index) => key === entries[index]?.[0])) return object;
  const order = new Set<string | symbol>(entries.map(([key]) => key));
  const ordered = new Proxy(object, {
    ownKeys: () => [...order],
    defineProperty(target, key, field) {
      order.add(key);
      return Reflect.defineProperty(target, key, field);
    },
    deleteProperty(target, key) {
      order.delete(key);
      return Reflect.deleteProperty(target, key);
    },
  });
  unordered.set(ordered, object);
  return ordered;
}

/** Like spreading the objects into one, with the order of `objectOf`. */
export function mergeObjects(...objects: JsonObject[]): JsonObject {
  return objectOf(objects.flatMap((object) => Object.entries(object)));
}

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !json.isRawJSON(value);
}

/** Pydantic reads no deeper, and far deeper values would overflow the stack when they are written. */
const MAX_DEPTH = 200;

function isWithinDepth(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return true;
  return levels > 0 && Object.values(unordered.get(value) ?? value).every((item) => isWithinDepth(item, levels - 1));
}

/** Passes the object on untouched. zod's own records would copy it and drop a key named `__proto__`. */
export const jsonObjectSchema = z
  .unknown()
  .refine(isJsonObject, { error: (issue) => (issue.input === undefined ? "is required" : "must be an object") })
  .refine((value) => isWithinDepth(value, MAX_DEPTH), `must be nested at most ${MAX_DEPTH} deep`)
  .meta({ type: "object", additionalProperties: true }) as unknown as z.ZodType<JsonObject, JsonObject>;

/** A copy with each string value replaced. */
export function mapStrings(value: unknown, map: (text: string) => string): unknown {
  if (typeof value === "string") return map(value);
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, map));
  if (!isJsonObject(value)) return value;
  return objectOf(Object.entries(value).map(([key, item]) => [key, mapStrings(item, map)]));
}
