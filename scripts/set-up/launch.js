// This folder is plain JavaScript that imports no package, because it runs on Node 20 before anything is installed.
import { delimiter, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { cacheFolder } from "./cache.js";
import { ensureConsole } from "./console.js";
import { ensureNatsServer } from "./nats-server.js";
import { ensurePackages } from "./packages.js";
import { findProgram, run, SetUpError } from "./programs.js";
import { ensureRuntime } from "./runtime.js";
import { ensureSource } from "./source.js";

export const ROOT = resolve(fileURLToPath(import.meta.url), "../../..");

/**
 * Installs whatever is missing.
 *
 * @param {string} root
 * @param {{ withConsole?: boolean, withNats?: boolean }} options
 * @returns {Promise<NodeJS.ProcessEnv>} the environment in which Toolyard and its tests run
 */
export async function setUp(root = ROOT, { withConsole = true, withNats = true } = {}) {
  if (process.platform !== "linux") {
    throw new SetUpError("Toolyard's sandbox needs Linux. Run it in a Linux virtual machine, or in WSL 2.");
  }
  if (!findProgram("setpriv")) throw new SetUpError("setpriv is missing. Install your system's util-linux package.");

  const cache = cacheFolder();
  const runtime = await ensureRuntime(join(root, "environment.yml"), cache);
  const environment = {
    // Left to itself, glibc raises this to 32 MiB, and then keeps the memory of large requests after they have ended.
    MALLOC_MMAP_THRESHOLD_: String(1024 * 1024),
    ...process.env,
    TOOLYARD_CACHE: cache,
    TOOLYARD_RUNTIME: runtime,
    TOOLYARD_NATS_SERVER: process.env.TOOLYARD_NATS_SERVER || (withNats ? await ensureNatsServer(cache) : undefined),
    PATH: [join(runtime, "bin"), process.env.PATH].join(delimiter),
  };
  await ensurePackages(root, environment);
  if (!withConsole) return environment;
  return { ...environment, TOOLYARD_CONSOLE_FOLDER: await ensureConsole(root, cache, environment) };
}

/**
 * Sets up, then runs a program as if it had been started in this process's place.
 *
 * @param {string} program
 * @param {(root: string) => string[]} argsFor given the folder that Toolyard runs from
 * @param {Parameters<typeof setUp>[1]} [options]
 */
export async function launch(program, argsFor, options) {
  try {
    const root = await ensureSource(ROOT, cacheFolder());
    process.exitCode = await run(program, argsFor(root), { env: await setUp(root, options), stdio: "inherit" });
  } catch (error) {
    if (!(error instanceof SetUpError)) throw error;
    console.error(`toolyard: ${error.message}`);
    process.exitCode = 1;
  }
}
