/** tool.yaml: what a tool is besides its source. The server checks the values; this checks the form. */
import { existsSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { z } from "zod";
import { readBytes, readPython, readText, staysInside } from "../client/local-files.ts";
import { isMapping, readExact } from "./exact-yaml.ts";

export const MANIFEST_FILE = "tool.yaml";

const list = z.array(z.string()).default([]);
const mapping = z.custom<Record<string, unknown>>(isMapping, "must map names to values");

const sharedFields = {
  name: z.string().regex(/^[\w-]+$/, "must be letters, digits, hyphens or underscores"),
  description: z.string().default(""),
  source: z.string().refine(staysInside, "must be in the manifest's folder").optional(),
  pins: list,
  secrets: list,
  secret_aliases: z.record(z.string(), z.string()).default({}),
  network: list,
  pool: z.string().optional(),
  sample_input: mapping.optional(),
};

const manifestSchema = z.discriminatedUnion(
  "type",
  [
    z.strictObject({
      ...sharedFields,
      type: z.literal("typed"),
      argument_defaults: mapping.default({}),
      import_probes: list,
    }),
    z.strictObject({
      ...sharedFields,
      type: z.literal("general"),
      prompt: z.string().regex(/\S/, "must not be blank").optional(),
      enable_by_default: z.boolean().default(false),
      allowed_callers: list,
    }),
  ],
  'must be "typed" or "general"',
);
export type Manifest = z.output<typeof manifestSchema>;

export interface LocalTool {
  manifest: Manifest;
  sourcePath: string;
  source: Buffer<ArrayBuffer>;
}

export function sourceName({ name, source }: Pick<Manifest, "name" | "source">): string {
  return source ?? `${name}.py`;
}

export async function readManifest(path: string): Promise<Manifest> {
  const written = readExact(await readText(path), path);
  if (!isMapping(written)) throw new Error(`${path} must hold fields, such as "name: greet" and "type: typed".`);
  // `pins:` with nothing after it is null.
  const fields = Object.fromEntries(Object.entries(written).map(([name, value]) => [name, value ?? undefined]));
  const { data, error } = manifestSchema.safeParse(fields, {
    error(issue) {
      if (issue.code === "unrecognized_keys") return `a ${fields.type} tool has no field ${issue.keys.join(" or ")}`;
      return issue.input === undefined ? "is required" : undefined;
    },
  });
  if (data) return data;
  const problems = error.issues.map((issue) => [path, issue.path.join("."), issue.message].filter(Boolean).join(": "));
  throw new Error(problems.join("\n"));
}

/** Takes a tool's folder, or its manifest. */
export async function readLocalTool(given: string): Promise<LocalTool> {
  const path = statSync(given, { throwIfNoEntry: false })?.isFile() ? given : join(given, MANIFEST_FILE);
  if (!existsSync(path)) throw new Error(`There is no ${path}. \`toolyard tools init\` or \`pull\` writes one.`);
  const manifest = await readManifest(path);
  const sourcePath = join(dirname(path), sourceName(manifest));
  // A typed tool's source is sent as text, and a general tool's file as it is.
  const source = manifest.type === "typed" ? Buffer.from(await readPython(sourcePath)) : await readBytes(sourcePath);
  // The server would put its starter example in the place of empty code.
  if (!source.toString().trim()) throw new Error(`${sourcePath} is empty.`);
  return { manifest, sourcePath, source };
}
