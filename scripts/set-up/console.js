import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { acquireLock } from "../../libs/locks/src/index.js";
import { install } from "./programs.js";

const SOURCES = ["apps/console/src", "libs/client/src", "libs/exact-json/src"];
const SETTINGS = ["package-lock.json", "apps/console/index.html", "apps/console/vite.config.ts"];

/**
 * Builds the console into the cache, anew whenever its sources change.
 *
 * @param {string} root
 * @param {string} cache
 * @param {NodeJS.ProcessEnv} env
 * @returns {Promise<string>} its folder
 */
export async function ensureConsole(root, cache, env) {
  const sources = SOURCES.flatMap((folder) =>
    readdirSync(join(root, folder), { recursive: true, encoding: "utf8" }).map((path) => join(folder, path)),
  ).filter((path) => path.includes(".") && !path.includes("generated"));
  const digest = createHash("sha256");
  for (const path of [...SETTINGS, ...sources.sort()]) digest.update(path).update(readFileSync(join(root, path)));
  const folder = join(cache, `console-${digest.digest("hex").slice(0, 12)}`);
  const lock = await acquireLock(folder);
  try {
    if (existsSync(folder)) return folder;
    const build = [
      "exec",
      "--no",
      "--",
      "vite",
      "build",
      "--logLevel=warn",
      "--emptyOutDir",
      `--outDir=${folder}.draft`,
    ];
    await install("the console", "npm", build, {
      cwd: join(root, "apps/console"),
      env: { ...env, NODE_ENV: "production" },
    });
    renameSync(`${folder}.draft`, folder);
    return folder;
  } finally {
    lock[Symbol.dispose]();
  }
}
