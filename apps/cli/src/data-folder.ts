import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import {
  access,
  chmod,
  constants,
  mkdir,
  readdir,
  readFile,
  realpath,
  rename,
  rm,
  rmdir,
  writeFile,
} from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { parseEnv } from "node:util";
import { ToolyardError } from "@toolyard/errors";
import { tryLock } from "@toolyard/locks";
import type { Environment } from "@toolyard/settings";
import { flushFileSystem, flushFolder } from "./flush.ts";

export const ADMIN_KEY_FILE = "admin-key";
export const PASSWORDS_FILE = "passwords.env";
export const MASTER_KEY_FILE = "master-key";
export const CONNECTIONS_FILE = "connections.env";
const ARRIVALS = ".restored";

export function dataFolderPath({ TOOLYARD_HOME, XDG_DATA_HOME }: Environment): string {
  return TOOLYARD_HOME || join(XDG_DATA_HOME || join(homedir(), ".local/share"), "toolyard");
}

export function newPassword(): string {
  return randomBytes(24).toString("hex");
}

/** A crash leaves the old content or the new, never a part. Once this resolves, a power cut leaves the new. */
export async function writePrivately(file: string, content: string): Promise<string> {
  await writeFile(`${file}.new`, content, { mode: 0o600, flush: true });
  await rename(`${file}.new`, file);
  await flushFolder(dirname(file));
  return file;
}

/** The data folder, which one process holds at a time. Only its owner can read what is put there. */
export class DataFolder implements Disposable {
  readonly path: string;
  readonly #lock: Disposable;

  private constructor(path: string, lock: Disposable) {
    this.path = path;
    this.#lock = lock;
  }

  static async open(home: string): Promise<DataFolder> {
    const path = await createFolder(home).catch((cause: Error) => {
      const cure = "Set TOOLYARD_HOME to a folder that you can write to.";
      throw new ToolyardError("invalid_request", `Cannot use the data folder (${cause.message}). ${cure}`, { cause });
    });
    const lock = await tryLock(path);
    if (lock) return new DataFolder(path, lock).#takeArrivals();
    throw new ToolyardError(
      "conflict",
      `Toolyard is already running on ${path}. Stop it first, or set TOOLYARD_HOME to another folder.`,
    );
  }

  /** Moves a subfolder's entries up into this one. If that is cut short, the next `open` finishes it. */
  async takeOver(subfolder: string): Promise<void> {
    // Otherwise a power cut could leave the new name on files that are still empty.
    await flushFileSystem(subfolder);
    await rename(subfolder, join(this.path, ARRIVALS));
    await this.#takeArrivals();
  }

  async #takeArrivals(): Promise<this> {
    const arrivals = join(this.path, ARRIVALS);
    if (!existsSync(arrivals)) return this;
    for (const name of await readdir(arrivals)) await rename(join(arrivals, name), join(this.path, name));
    await rmdir(arrivals);
    await flushFolder(this.path);
    return this;
  }

  /** Makes the subfolder if it is missing. */
  async subfolder(name: string): Promise<string> {
    await mkdir(join(this.path, name), { recursive: true, mode: 0o700 });
    return join(this.path, name);
  }

  async read(name: string): Promise<string | undefined> {
    const file = join(this.path, name);
    return existsSync(file) ? (await readFile(file, "utf8")).trim() : undefined;
  }

  write(name: string, content: string): Promise<string> {
    return writePrivately(join(this.path, name), content);
  }

  /** The password of this name, generated on first use. Calls must not overlap. */
  async password(name: string): Promise<string> {
    const saved = parseEnv((await this.read(PASSWORDS_FILE)) ?? "");
    if (saved[name]) return saved[name];
    const password = newPassword();
    await this.write(PASSWORDS_FILE, formatEnv({ ...saved, [name]: password }));
    return password;
  }

  /** Leaves the settings with which `toolyard serve` can join this process's servers, until the result is disposed. */
  async publishConnections(settings: NodeJS.Dict<string>): Promise<AsyncDisposable> {
    const file = await this.write(CONNECTIONS_FILE, formatEnv(settings));
    return { [Symbol.asyncDispose]: () => rm(file, { force: true }) };
  }

  [Symbol.dispose](): void {
    this.#lock[Symbol.dispose]();
  }
}

async function createFolder(home: string): Promise<string> {
  await mkdir(home, { recursive: true });
  await access(home, constants.W_OK);
  // A folder that already holds something may be shared on purpose, so its mode is left alone.
  if ((await readdir(home)).length === 0) await chmod(home, 0o700);
  return realpath(home);
}

function formatEnv(values: NodeJS.Dict<string>): string {
  return Object.entries(values)
    .map(([name, value]) => `${name}='${value}'\n`)
    .join("");
}
