/** `{{name}}` in an agent stands for one of a conversation's `arguments`. */
import { mapStrings } from "@toolyard/exact-json";
import { fillPlaceholders } from "@toolyard/jobs/json-bounds";
import { z } from "zod";
import type { Attachment } from "./attachment.ts";

const PLACEHOLDER = /\{\{\s*([A-Za-z_]\w*)\s*\}\}/g;

export const variablesSchema = z
  .record(z.string().max(200), z.union([z.string().max(16_384), z.number(), z.boolean()]))
  .refine((variables) => Object.keys(variables).length <= 64, "may hold at most 64 values");
export type Variables = z.output<typeof variablesSchema>;

/** Fills a text, or each string in a JSON value. A placeholder without a value stays as it is written. */
export function fillVariables<Value>(value: Value, variables: Variables): Value {
  const lookUp = (name: string): string | undefined =>
    Object.hasOwn(variables, name) ? String(variables[name]) : undefined;
  return fillPlaceholders(value, PLACEHOLDER, lookUp) as Value;
}

/** Those that tools' arguments need. A prompt may show braces for other reasons, so its own are not required. */
export function missingVariables(attachments: Attachment[], variables: Variables): string[] {
  const templates = attachments.map(({ argument_overrides, system }) => [
    argument_overrides,
    system?.arguments.map(({ source }) => source.type === "template" && source.template),
  ]);
  const missing = new Set<string>();
  mapStrings(templates, (text) => {
    for (const [, name = ""] of text.matchAll(PLACEHOLDER)) if (!Object.hasOwn(variables, name)) missing.add(name);
    return text;
  });
  return [...missing];
}
