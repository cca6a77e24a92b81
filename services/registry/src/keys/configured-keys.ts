import { existsSync, readFileSync } from "node:fs";
import { hashKey, SCOPES, type Scope } from "@toolyard/rpc";
import type { SettingsOf } from "@toolyard/settings";
import { parse } from "yaml";
import { z } from "zod";

/** A mistyped path must be an error. Taken for a key, it would be one that anybody could guess. */
const LOOKS_LIKE_PATH = /^(\/|~\/|\.\.?\/)|\.(json|txt)$/i;

const keyListSchema = z.string().transform((text, context) => {
  const value = text.trim();
  const isList = value.startsWith("[");
  const isPath = !isList && (LOOKS_LIKE_PATH.test(value) || existsSync(value));
  try {
    const keys = isList || isPath ? readList(isPath ? readFileSync(value, "utf8") : value) : value.split(",");
    return keys.map((key) => key.trim()).filter(Boolean);
  } catch {
    // The parser's own message would quote the keys.
    context.addIssue(
      isPath ? "looks like a path, but no JSON list of keys can be read there" : "is not a list of keys",
    );
    return z.NEVER;
  }
});

/** JSON's lists and Python's are both YAML, whose failsafe schema keeps a key such as 0123 a string. */
function readList(text: string): string[] {
  return z.array(z.string()).parse(parse(text, { schema: "failsafe", logLevel: "error" }));
}

export const keySettings = {
  TOOLYARD_ADMIN_KEY: z.string().trim().min(1).optional().describe("A key with every scope"),
  H2OGPT_H2OGPT_API_KEYS: keyListSchema
    .optional()
    .describe("More keys with the `execute` and `chat` scopes: a list, or the path of a JSON list"),
};

export interface ConfiguredKey {
  hash: string;
  name: string;
  setting: keyof typeof keySettings;
  scopes: Scope[];
}

export function configuredKeys(settings: SettingsOf<typeof keySettings>): ConfiguredKey[] {
  const { TOOLYARD_ADMIN_KEY: adminKey, H2OGPT_H2OGPT_API_KEYS: listed = [] } = settings;
  const keys = [...new Set(listed)]
    .filter((secret) => secret !== adminKey)
    .map(
      (secret, index): ConfiguredKey => ({
        hash: hashKey(secret),
        name: `listed key ${index + 1}`,
        setting: "H2OGPT_H2OGPT_API_KEYS",
        scopes: ["execute", "chat"],
      }),
    );
  if (adminKey)
    keys.push({ hash: hashKey(adminKey), name: "admin", setting: "TOOLYARD_ADMIN_KEY", scopes: [...SCOPES] });
  return keys;
}
