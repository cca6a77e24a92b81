import { hash } from "node:crypto";
import { chown, copyFile, mkdir, mkdtempDisposable, writeFile } from "node:fs/promises";
import { arch } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { createZstdCompress } from "node:zlib";
import { randomHex } from "@toolyard/jobs";
import { PYTHON_VERSION, type Sandboxes, sandboxUser } from "@toolyard/sandbox";
import { formatBytes } from "@toolyard/settings";
import { objectKeys, type Store } from "@toolyard/store";
import { BUILD_TIMEOUT_SECONDS } from "@toolyard/tools";
import type { Run } from "../commands/job-sandbox.ts";
import { buildGrant } from "../network/grants.ts";
import type { ExecutionSettings } from "../settings.ts";
import { LOCK_FILE } from "./default-environment.ts";
import { watchFolderSize } from "./folder-size.ts";
import { Installer, InstallerFailure } from "./installer.ts";
import { hostOf } from "./sandboxes.ts";
import { buildWheel, sourceOnlyIn } from "./source-builds.ts";

export interface BuiltEnvironment {
  id: string;
  /** Every package, as `name==version`. */
  lock: string[];
}

/** Its message is for the tool's author. */
export class BuildFailure extends Error {}

/** Installing a wheel runs none of its code. Those that had to be built from source are in this folder. */
const BUILT_WHEELS = "wheels";
const WHEELS_ONLY = ["--only-binary=:all:", `--find-links=${BUILT_WHEELS}`];
const RESOLVE = ["pip", "compile", "pins.txt", "-o", "lock.txt", "--generate-hashes", "--no-header", "--no-annotate"];
const INSTALL = ["pip", "install", "-r", "lock.txt", "--target", "packages", "--require-hashes", "--compile-bytecode"];
const MAX_SOURCE_BUILDS = 20;

/** Resolves pins, installs them, and stores the result. Nothing is stored unless all of it worked. */
export async function buildEnvironment(
  { settings, store, sandboxes }: { settings: ExecutionSettings; store: Store; sandboxes: Sandboxes },
  run: Run,
  pins: string[],
): Promise<BuiltEnvironment> {
  const builds = join(settings.TOOLYARD_CACHE, "builds");
  await mkdir(builds, { recursive: true });
  await using folder = await mkdtempDisposable(join(builds, "build-"));
  // Typed tools need Pydantic, and it must fit the pins.
  await writeFile(join(folder.path, "pins.txt"), [...pins, "pydantic"].join("\n"));
  // uv keeps the versions that its output file has, where it can, so the result agrees with the default packages.
  await copyFile(LOCK_FILE, join(folder.path, "lock.txt"));
  await mkdir(join(folder.path, BUILT_WHEELS));
  const user = sandboxUser(hostOf(settings));
  if (user !== undefined)
    for (const name of ["", "pins.txt", "lock.txt"]) await chown(join(folder.path, name), user, user);

  const deadline = AbortSignal.timeout(BUILD_TIMEOUT_SECONDS * 1000);
  const maxBytes = settings.TOOLYARD_MAX_ENVIRONMENT_BYTES;
  // uv has no limit on what it unpacks. Its cache may hold a second copy; the archive's size is the exact check.
  using size = watchFolderSize(folder.path, 2 * maxBytes);
  const signal = AbortSignal.any([run.signal, deadline, size.signal]);
  const installer = new Installer(settings, folder.path, signal, (bytes) => run.output.write(bytes));

  /** uv names one package without a wheel at a time. */
  async function resolve(built: string[]): Promise<string> {
    try {
      return await text(installer.run("uv", [...RESOLVE, ...WHEELS_ONLY]));
    } catch (error) {
      const wanted = error instanceof InstallerFailure ? sourceOnlyIn(error.message) : undefined;
      if (!wanted) throw error;
      const mayTry = built.length < MAX_SOURCE_BUILDS && !built.includes(wanted);
      if (
        mayTry &&
        (await buildWheel(sandboxes, { ...run, signal }, buildGrant(settings), wanted, join(folder.path, BUILT_WHEELS)))
      )
        return resolve([...built, wanted]);
      throw new BuildFailure(
        `${wanted} has no wheel for Python ${PYTHON_VERSION} on Linux, and could not be built from its source.`,
      );
    }
  }

  try {
    const lock = await resolve([]);
    await text(installer.run("uv", [...INSTALL, ...WHEELS_ONLY]));

    // The random part keeps two builds of one lock, whose bytes differ, from writing to one object.
    const id = `${hash("sha256", [PYTHON_VERSION, arch(), lock].join()).slice(0, 24)}-${randomHex().slice(0, 8)}`;
    const archive = installer.run("tar", ["-c", "-C", "packages", "--mode=u+rwX,go=u-w,a-s", "."]);
    const capped = withinLimit(archive, maxBytes);
    await store.putStream(objectKeys.environment(id), Readable.from(capped).compose(createZstdCompress()));
    return { id, lock: lock.match(/^[\w.-]+==\S+/gm) ?? [] };
  } catch (error) {
    if (size.signal.aborted) throw tooLarge(maxBytes);
    if (deadline.aborted) throw new BuildFailure(`The install ran past its limit of ${BUILD_TIMEOUT_SECONDS} s.`);
    throw error instanceof InstallerFailure ? new BuildFailure("The pins could not be installed.") : error;
  }
}

async function* withinLimit(archive: AsyncIterable<Buffer>, maxBytes: number): AsyncGenerator<Buffer> {
  let bytes = 0;
  for await (const chunk of archive) {
    bytes += chunk.length;
    if (bytes > maxBytes) throw tooLarge(maxBytes);
    yield chunk;
  }
}

function tooLarge(maxBytes: number): BuildFailure {
  return new BuildFailure(`The packages are larger than the limit of ${formatBytes(maxBytes)}.`);
}
