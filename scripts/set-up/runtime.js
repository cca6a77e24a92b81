import { createHash } from "node:crypto";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { acquireLock } from "../../libs/locks/src/index.js";
import { makeEmptyFolder } from "./cache.js";
import { findProgram, install, SetUpError } from "./programs.js";

/**
 * Makes the conda environment that a file describes, unless the cache has it.
 *
 * @param {string} environmentFile
 * @param {string} cache
 * @returns {Promise<string>} the environment's prefix
 */
export async function ensureRuntime(environmentFile, cache) {
  const digest = createHash("sha256").update(readFileSync(environmentFile)).digest("hex");
  const prefix = join(cache, `runtime-${digest.slice(0, 12)}`);
  // A conda environment cannot be built elsewhere and moved into place, so a mark tells a whole one from a part.
  const mark = join(prefix, ".complete");
  if (existsSync(mark)) return prefix;

  const lock = await acquireLock(prefix);
  // Sandboxes run as an unprivileged user, who must be able to read every file.
  const umask = process.umask(0o022);
  try {
    if (!existsSync(mark)) {
      await createEnvironment(environmentFile, prefix);
      writeFileSync(mark, "");
    }
    return prefix;
  } finally {
    process.umask(umask);
    lock[Symbol.dispose]();
  }
}

/**
 * @param {string} environmentFile
 * @param {string} prefix
 */
async function createEnvironment(environmentFile, prefix) {
  const conda = findConda();
  // Files are hard links into the download folder. The user's own could bring other modes, or half a download.
  const downloads = `${prefix}.downloads`;
  makeEmptyFolder(downloads);
  rmSync(prefix, { recursive: true, force: true });
  await install(
    `the programs of ${basename(environmentFile)} into ${prefix}`,
    conda,
    ["env", "create", "--quiet", "--prefix", prefix, "--file", environmentFile],
    { env: { ...process.env, CONDA_PKGS_DIRS: downloads, CONDA_ALWAYS_YES: "true", MAMBA_ALWAYS_YES: "true" } },
  );
  rmSync(downloads, { recursive: true });
}

/** @returns {string} */
function findConda() {
  // Their installers often define a shell function and one of these variables, and leave PATH alone.
  const { MAMBA_EXE, CONDA_EXE } = process.env;
  const candidates = [...["micromamba", "mamba", "conda"].map(findProgram), MAMBA_EXE, CONDA_EXE];
  const conda = candidates.find((path) => path && existsSync(path));
  if (conda) return conda;
  throw new SetUpError(
    "micromamba, mamba or conda is needed to download Node 24, Python, MongoDB and MinIO. Install one and run this " +
      "again: https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html",
  );
}
