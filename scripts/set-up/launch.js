// This folder is plain JavaScript that imports no package, because it runs on Node 20 before anything is installed.
import { homedir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { ensureConsole } from "./console.js";
import { ensurePackages } from "./packages.js";
import { findProgram, run, SetUpError } from "./programs.js";
import { ensureRuntime } from "./runtime.js";

export const ROOT = resolve(fileURLToPath(import.meta.url), "../../..");

/**
 * Installs whatever is missing.
 *
 * @returns {Promise<NodeJS.ProcessEnv>} the environment in which Toolyard and its tests run
 */
export async function setUp() {
  if (process.platform !== "linux") {
    throw new SetUpError("Toolyard's sandbox needs Linux. Run it in a Linux virtual machine, or in WSL 2.");
  }
  if (!findProgram("setpriv")) throw new SetUpError("setpriv is missing. Install your system's util-linux package.");

  const { TOOLYARD_CACHE, XDG_CACHE_HOME, PATH } = process.env;
  const cache = resolve(TOOLYARD_CACHE || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "toolyard"));
  const runtime = await ensureRuntime(join(ROOT, "environment.yml"), cache);
  const environment = {
    ...process.env,
    TOOLYARD_CACHE: cache,
    TOOLYARD_RUNTIME: runtime,
    PATH: [join(runtime, "bin"), PATH].join(delimiter),
  };
  await ensurePackages(ROOT, environment);
  return { ...environment, TOOLYARD_CONSOLE_FOLDER: await ensureConsole(ROOT, cache, environment) };
}

/**
 * Sets up, then runs a program as if it had been started in this process's place.
 *
 * @param {string} program
 * @param {string[]} args
 */
export async function launch(program, args) {
  try {
    process.exitCode = await run(program, args, { env: await setUp(), stdio: "inherit" });
  } catch (error) {
    if (!(error instanceof SetUpError)) throw error;
    console.error(`toolyard: ${error.message}`);
    process.exitCode = 1;
  }
}
