import { globSync, openAsBlob, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { KiB } from "@toolyard/settings";
import { topLevelName } from "./imports.ts";

/** How a tool's packages could change what the default ones do as they are imported. */
export interface Differences {
  /** The top-level names that they add, or have in another version. */
  names: Set<string>;
  /** Whether they could change any library: by a .pth file, or as its plug-in. */
  hasHooks: boolean;
}

const PLUG_IN_GROUP = /^\s*\[(?!(?:console|gui)_scripts\])/m;
const MAX_ENTRY_POINTS_BYTES = 64 * KiB;

export async function findDifferences(ownPackages: string, defaultPackages: string): Promise<Differences> {
  const entries = new Set(readdirSync(ownPackages));
  // Such a folder's name holds the version.
  const releases = new Set(entries.values().filter((name) => name.endsWith(".dist-info")));
  const common = releases.intersection(new Set(readdirSync(defaultPackages)));
  const unchanged = new Set(
    common
      .values()
      .flatMap((name) => readFileSync(join(defaultPackages, name, "RECORD"), "utf8").match(/^[^/,\n]+/gm) ?? []),
  );
  const changed = [...entries.difference(unchanged)];
  const names = new Set(changed.map(topLevelName));
  if (changed.some((name) => name.endsWith(".pth"))) return { names, hasHooks: true };
  for (const path of globSync("*.dist-info/entry_points.txt", { cwd: ownPackages })) {
    if (common.has(join(path, ".."))) continue;
    const file = await openAsBlob(join(ownPackages, path));
    if (file.size > MAX_ENTRY_POINTS_BYTES || PLUG_IN_GROUP.test(await file.text())) return { names, hasHooks: true };
  }
  return { names, hasHooks: false };
}
