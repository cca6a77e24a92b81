// conda-forge has no nats-server and distributions' packages are years old, so it is built from its makers' Go module.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { acquireLock } from "../../libs/locks/src/index.js";
import { makeEmptyFolder } from "./cache.js";
import { install, SetUpError } from "./programs.js";
import { ensureRuntime } from "./runtime.js";

const MODULE = "github.com/nats-io/nats-server/v2";
const VERSION = "v2.15.3";
/** As `go mod download -json` prints it. It covers the module's go.sum, which pins every dependency in turn. */
const CHECKSUM = "h1:IgHIKL4DYN9mEfwtPcdM39muvXG8v9FBADQn0f4Whs0=";

/**
 * Builds nats-server, unless the cache has it.
 *
 * @param {string} cache
 * @returns {Promise<string>} the program's path
 */
export async function ensureNatsServer(cache) {
  const folder = join(cache, `nats-${VERSION}`);
  const program = join(folder, "nats-server");
  if (existsSync(program)) return program;

  const lock = await acquireLock(folder);
  const scratch = join(folder, "build");
  try {
    if (existsSync(program)) return program;
    makeEmptyFolder(scratch);
    const compiler = await ensureRuntime(fileURLToPath(new URL("go.yml", import.meta.url)), scratch);
    renameSync(await build(join(compiler, "bin/go"), scratch), program);
    return program;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
    lock[Symbol.dispose]();
  }
}

/**
 * @param {string} go
 * @param {string} scratch
 * @returns {Promise<string>} the program's path
 */
async function build(go, scratch) {
  const env = {
    ...process.env,
    // The user's GOPROXY applies, but no setting that is meant for another compiler or project.
    GOROOT: undefined,
    GOOS: undefined,
    GOARCH: undefined,
    GOWORK: "off",
    GOTOOLCHAIN: "local",
    CGO_ENABLED: "0",
    GOPATH: scratch,
    GOMODCACHE: join(scratch, "modules"),
    GOCACHE: join(scratch, "objects"),
    GOFLAGS: "-modcacherw -trimpath -buildvcs=false",
    // The checksum above does this database's job.
    GOSUMDB: "off",
  };
  const cwd = scratch;
  const module = `${MODULE}@${VERSION}`;
  await install(`the source of NATS ${VERSION}`, go, ["mod", "download", module], { cwd, env });
  const { Sum, Dir } = JSON.parse(execFileSync(go, ["mod", "download", "-json", module], { cwd, env }).toString());
  if (Sum !== CHECKSUM) {
    throw new SetUpError(`The download of ${module} has the checksum ${Sum}, not ${CHECKSUM}. Check GOPROXY.`);
  }
  const built = join(scratch, "nats-server");
  await install(`NATS ${VERSION}, which takes a minute to compile`, go, ["build", "-o", built], { cwd: Dir, env });
  // A power cut must not leave an empty program under the name that says it is whole.
  writeFileSync(built, readFileSync(built), { flush: true });
  return built;
}
