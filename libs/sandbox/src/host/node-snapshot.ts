/** conda-forge builds Node without its start-up snapshot, and compiling its own code then takes half of each start. */
import { execFile } from "node:child_process";
import { globSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { GUEST } from "../paths.ts";

const NODE_SNAPSHOT = "node.snapshot";
/** Starts a sandbox's Node from it. This is not in NODE_OPTIONS, where it would reach any other Node too. */
export const NODE_SNAPSHOT_OPTION = `--snapshot-blob=${GUEST}/${NODE_SNAPSHOT}`;

/** Names the runtime's Node. No other can read its snapshot. */
export function nodeBuildOf(runtime: string): string {
  return globSync("conda-meta/nodejs-*.json", { cwd: runtime }).join();
}

/** Writes the snapshot that Node's official builds hold, in which no script has run. */
export async function writeNodeSnapshot(runtime: string, folder: string): Promise<void> {
  const options = [`--snapshot-blob=${NODE_SNAPSHOT}`, "--build-snapshot", "node:generate_default_snapshot"];
  await promisify(execFile)(join(runtime, "bin/node"), options, { cwd: folder, env: {} });
}
