import { existsSync } from "node:fs";
import { mkdir, mkdtempDisposable, readdir, realpath, rename, rm } from "node:fs/promises";
import { dirname, join, sep } from "node:path";
import { ToolyardError } from "@toolyard/errors";
import type { Environment } from "@toolyard/settings";
import { pack, unpack } from "./backup-archive.ts";
import { CONNECTIONS_FILE, DataFolder, dataFolderPath, MASTER_KEY_FILE, PASSWORDS_FILE } from "./data-folder.ts";
import { flushFolder } from "./flush.ts";

/** Inside the data folder, which may be a volume of its own. The next restore clears what a killed one left. */
const UNPACKING = ".restoring";
const NOT_DATA = [UNPACKING, "lost+found"];
const LEFT_OUT = [...NOT_DATA, "logs", CONNECTIONS_FILE];
const SERVER_FOLDERS = { NATS: "nats", MongoDB: "mongodb", S3: "minio" };

/** `toolyard backup <file>` */
export async function backup(file: string, environment: Environment, signal: AbortSignal): Promise<void> {
  const home = dataFolderPath(environment);
  if (!existsSync(join(home, PASSWORDS_FILE))) {
    throw new ToolyardError("not_found", `${home} holds no data of Toolyard's. Set TOOLYARD_HOME to the data folder.`);
  }
  using folder = await DataFolder.open(home);
  // Copies of the master key, such as master-key.old, stay out with it.
  const entries = (await readdir(folder.path)).filter(
    (name) => !LEFT_OUT.includes(name) && !name.startsWith(MASTER_KEY_FILE),
  );
  try {
    if (existsSync(file)) throw new Error("it already exists");
    const destination = await realpath(dirname(file));
    if ((destination + sep).startsWith(folder.path + sep)) throw new Error("it would be inside the data folder");
    await using scratch = await mkdtempDisposable(join(destination, ".toolyard-backup-"));
    const draft = join(scratch.path, "draft");
    await pack(folder.path, entries, draft, signal);
    if (existsSync(file)) throw new Error("it has appeared meanwhile");
    await rename(draft, file);
    await flushFolder(destination);
  } catch (cause) {
    throw new ToolyardError("invalid_request", `Cannot back up to ${file}: ${(cause as Error).message}.`, { cause });
  }

  console.log(`Backed up ${folder.path} to ${file}.`);
  console.log("The master key is not in it. Keep that key elsewhere: the vault cannot be read without it.");
  for (const [server, name] of Object.entries(SERVER_FOLDERS)) {
    if (!entries.includes(name)) console.log(`${server} keeps no data in this folder, so back that server up too.`);
  }
}

/** `toolyard restore <file>` */
export async function restore(file: string, environment: Environment, signal: AbortSignal): Promise<void> {
  using folder = await DataFolder.open(dataFolderPath(environment));
  if ((await readdir(folder.path)).some((name) => !NOT_DATA.includes(name))) {
    throw new ToolyardError("conflict", `${folder.path} is not empty. Set TOOLYARD_HOME to a new or empty folder.`);
  }
  const unpacked = join(folder.path, UNPACKING);
  const clear = (): Promise<void> => rm(unpacked, { recursive: true, force: true });
  await clear();
  await using _unpacked = { [Symbol.asyncDispose]: clear };
  await mkdir(unpacked, { mode: 0o700 });
  try {
    await unpack(file, unpacked, signal);
    if (!existsSync(join(unpacked, PASSWORDS_FILE))) throw new Error("it is not a backup of Toolyard's");
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    const reason = code?.startsWith("Z_") ? `it is damaged, or not a backup (${message})` : message;
    throw new ToolyardError("invalid_request", `Cannot restore ${file}: ${reason}. Nothing was restored.`, { cause });
  }
  await folder.takeOver(unpacked);

  console.log(`Restored ${file} to ${folder.path}.`);
  const keyFile = join(folder.path, MASTER_KEY_FILE);
  console.log(`Before you start Toolyard, put the master key back in ${keyFile}, or set TOOLYARD_MASTER_KEY.`);
}
