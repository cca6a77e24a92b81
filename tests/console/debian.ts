import { execFile } from "node:child_process";
import { existsSync, globSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { acquireLock } from "@toolyard/locks";

/**
 * Unpacks Debian's packages, and those of their dependencies that the system lacks, unless the folder is there.
 * With folders of its own, apt needs no root and leaves the system alone.
 */
export async function ensureDebianPackages(names: string[], folder: string): Promise<string> {
  using _lock = await acquireLock(folder);
  if (existsSync(folder)) return folder;
  const scratch = `${folder}.download`;
  const clear = (): Promise<void> => rm(scratch, { recursive: true, force: true });
  await clear();
  await using _scratch = { [Symbol.asyncDispose]: clear };
  for (const name of ["lists", "archives"]) await mkdir(join(scratch, name, "partial"), { recursive: true });

  const run = (...command: string[]): Promise<unknown> =>
    promisify(execFile)("setpriv", ["--pdeathsig", "KILL", ...command], { cwd: scratch });
  const options = [
    `Dir::State::Lists=${join(scratch, "lists")}`,
    `Dir::Cache=${scratch}`,
    "Debug::NoLocking=1",
    `Dir::State::extended_states=${join(scratch, "states")}`,
  ];
  const aptGet = ["apt-get", ...options.flatMap((option) => ["-o", option])];
  await run(...aptGet, "update");
  await run(...aptGet, "install", "--download-only", "--reinstall", "--no-install-recommends", "--yes", ...names);
  for (const file of globSync("archives/*.deb", { cwd: scratch })) await run("dpkg", "--extract", file, "files");
  await rename(join(scratch, "files"), folder);
  return folder;
}
