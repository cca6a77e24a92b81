import { ToolyardError } from "@toolyard/errors";
import { z } from "zod";

export type Environment = Readonly<Record<string, string | undefined>>;

/** The parsed form of a group of settings, which is a zod shape keyed by variable name. */
export type SettingsOf<Shape extends z.ZodRawShape> = z.output<z.ZodObject<Shape>>;

/** Reads a group of settings. An empty variable counts as unset; an error names every bad one, never its value. */
export function parseSettings<Shape extends z.ZodRawShape>(shape: Shape, environment: Environment): SettingsOf<Shape> {
  const given = Object.fromEntries(Object.entries(environment).filter(([, value]) => value !== ""));
  const parsed = z.object(shape).safeParse(given, {
    error: (issue) => (issue.input === undefined ? "must be set" : undefined),
  });
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.map((issue) => `${issue.path.join(".")}: ${issue.message}`);
  throw new ToolyardError("invalid_request", `Bad settings: ${problems.join("; ")}`);
}

export function countSetting(fallback: number, description: string): z.ZodDefault<z.ZodCoercedNumber> {
  return z.coerce.number().int().positive().default(fallback).describe(description);
}

export function secondsSetting(fallback: number, description: string): z.ZodDefault<z.ZodCoercedNumber> {
  return z.coerce.number().positive().default(fallback).describe(description);
}
