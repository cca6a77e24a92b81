import { execFile } from "node:child_process";
import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { ToolyardError } from "@toolyard/errors";
import type { Logger } from "@toolyard/logging";
import { ensureCachedFolder, PYTHON_VERSION, START_HOOK } from "@toolyard/sandbox";
import type { FolderSettings } from "../settings.ts";

export const LOCK_FILE = join(import.meta.dirname, "../../default-environment/requirements.txt");

/** The packages that the lock was made from. */
export const DEFAULT_PACKAGES = readFileSync(LOCK_FILE.replace(/txt$/, "in"), "utf8").match(/^[\w-]+/gm) ?? [];

/** Installs the locked default packages into the cache, once, and returns their folder. */
export async function prepareDefaultEnvironment(settings: FolderSettings, log: Logger): Promise<string> {
  const name = hash("sha256", PYTHON_VERSION + START_HOOK + (await readFile(LOCK_FILE, "utf8"))).slice(0, 16);
  return ensureCachedFolder(join(settings.TOOLYARD_CACHE, `python-packages-${name}`), async (draft) => {
    log.info("installing the default Python packages; this happens once");
    // Only wheels with the lock's hashes, so that no package's code runs outside a sandbox.
    const install = ["pip", "install", "--require-hashes", "--only-binary=:all:", "--compile-bytecode", "--no-cache"];
    const places = ["--python", join(settings.TOOLYARD_RUNTIME, "bin/python3"), "--target", draft, "-r", LOCK_FILE];
    const uv = ["--pdeathsig", "KILL", join(settings.TOOLYARD_RUNTIME, "bin/uv")];
    // uv would obey the settings of whatever Python project Toolyard is started in.
    await promisify(execFile)("setpriv", [...uv, ...install, ...places], { cwd: "/" }).catch((cause) => {
      const message = `Could not install the default Python packages (UV_DEFAULT_INDEX names another index):\n${cause.stderr}`;
      throw new ToolyardError("unavailable", message, { cause });
    });
    await writeFile(join(draft, "toolyard.pth"), START_HOOK);
  });
}
