import { execFile } from "node:child_process";
import { hash } from "node:crypto";
import { join } from "node:path";
import { promisify } from "node:util";
import { ensureCachedFolder } from "@toolyard/sandbox";
import { setUp } from "../../scripts/set-up/launch.js";
import { ensureRuntime } from "../../scripts/set-up/runtime.js";
import type { Peer } from "./catalogue.ts";

async function benchCache(): Promise<string> {
  return join(String((await setUp()).TOOLYARD_CACHE), "bench");
}

/** Runs an installer into a folder of the cache, once for each set of pins. The folder and the pins follow the command. */
export async function installOnce(pins: string[], command: string[], variables: object = {}): Promise<string> {
  const [program = "", ...args] = command;
  const name = hash("sha256", String([...command, ...pins])).slice(0, 16);
  return ensureCachedFolder(join(await benchCache(), `packages-${name}`), async (draft) => {
    console.error(`Installing ${pins.join(", ")}...`);
    await promisify(execFile)(program, [...args, draft, ...pins], { env: { ...process.env, ...variables } });
  });
}

/** Gives the folder of a peer's packages, and that of its programs. Each is empty if it needs none. */
export async function installPeer(
  { pypi, npm, conda }: Peer,
  python: string,
): Promise<{ libraries: string; programs: string }> {
  const uv = ["uv", "pip", "install", "--python", python, "--only-binary=:all:", "--compile-bytecode", "--target"];
  let libraries = "";
  if (pypi) libraries = await installOnce(pypi, uv);
  if (npm) libraries = await installOnce(npm, ["npm", "install", "--ignore-scripts", "--prefix"]);
  const prefix = conda && (await ensureRuntime(join(import.meta.dirname, conda), await benchCache()));
  return { libraries, programs: prefix ? join(prefix, "bin") : "" };
}
