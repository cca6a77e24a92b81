import { execFile } from "node:child_process";
import { existsSync, globSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { ToolyardError } from "@toolyard/errors";
import { acquireLock } from "@toolyard/locks";

const NAME = "nats-server";

/** The nats-server on PATH, or else Debian's, which is downloaded into the cache on first use. */
export async function findNatsServer(cache: string): Promise<string> {
  const onPath = process.env.PATH?.split(delimiter)
    .map((folder) => join(folder, NAME))
    .find((path) => existsSync(path));
  if (onPath) return onPath;

  const cached = join(cache, NAME);
  using _lock = await acquireLock(cached);
  if (existsSync(cached)) return cached;
  await unpackDebianPackage(cached).catch((cause: Error & { stderr?: string }) => {
    const reason = (cause.stderr || cause.message).trim().split("\n").at(-1);
    throw new ToolyardError(
      "unavailable",
      `${NAME} is not on PATH, and apt could not fetch it (${reason}). Install it from https://nats.io/download/, ` +
        "or set TOOLYARD_NATS_URL.",
      { cause },
    );
  });
  return cached;
}

/** With folders of its own, apt needs no root and leaves the system's lists alone. */
async function unpackDebianPackage(target: string): Promise<void> {
  const scratch = `${target}.download`;
  const clear = (): Promise<void> => rm(scratch, { recursive: true, force: true });
  await clear();
  await using _scratch = { [Symbol.asyncDispose]: clear };
  await mkdir(join(scratch, "lists/partial"), { recursive: true });

  const run = (...command: string[]): Promise<unknown> =>
    promisify(execFile)("setpriv", ["--pdeathsig", "KILL", ...command], { cwd: scratch });
  const aptGet = ["apt-get", "-o", `Dir::State::Lists=${join(scratch, "lists")}`, "-o", `Dir::Cache=${scratch}`];
  await run(...aptGet, "update");
  await run(...aptGet, "download", NAME);
  await run("dpkg", "--extract", ...globSync("*.deb", { cwd: scratch }), "files");
  await rename(join(scratch, "files/usr/sbin", NAME), target);
}
