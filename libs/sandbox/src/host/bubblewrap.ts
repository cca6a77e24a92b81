import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import { realpathSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Host } from "../config.ts";
import { RUNTIME } from "../paths.ts";
import { confinementArguments, type Mount } from "../policy.ts";

/** Root is exempt from the process limit, so a host that is root runs sandboxes as someone else. */
export function sandboxUser(host: Host): number | undefined {
  return process.getuid?.() === 0 ? host.uid : undefined;
}

/** Runs a trusted program that sees only the system, the runtime and these mounts. Unlike a sandbox, it has the host's network. */
export function spawnConfined(
  host: Host,
  mounts: Mount[],
  folder: string,
  argv: string[],
  options: SpawnOptions,
): ChildProcess {
  const all = [{ source: host.runtime, target: RUNTIME }, ...mounts];
  const command = ["--chdir", folder, "--", ...argv];
  return spawnBubblewrap(
    host,
    all,
    (staged) => [...confinementArguments(staged, host.folderBytes), ...command],
    options,
  );
}

/** The child leads its own process group, out of Ctrl-C's reach. */
export function spawnBubblewrap(
  host: Host,
  mounts: Mount[],
  argumentsFor: (mounts: Mount[]) => string[],
  given: SpawnOptions,
): ChildProcess {
  const bwrap = join(host.runtime, "bin/bwrap");
  const user = sandboxUser(host);
  const options: SpawnOptions = { env: {}, cwd: "/", detached: true, ...given };
  if (user === undefined || mounts.every(({ source }) => isReachableBy(user, dirname(realpathSync(source))))) {
    return spawn(bwrap, argumentsFor(mounts), { ...options, uid: user, gid: user });
  }
  // The cache is somewhere like root's home. It is bound in a private mount namespace before root is given up.
  const staged = (source: string): string => `/tmp/${mounts.findIndex((mount) => mount.source === source)}`;
  return spawn(
    bwrap,
    [
      ...["--die-with-parent", "--dev-bind", "/", "/", "--tmpfs", "/tmp"],
      ...mounts.flatMap(({ source }) => ["--bind", source, staged(source)]),
      // bubblewrap drops its own capabilities, so its death could not kill another user's process. setsid's can.
      ...["--", "setsid", "--fork", "--wait"],
      ...["setpriv", "--pdeathsig=KILL", `--reuid=${user}`, `--regid=${user}`, "--clear-groups", "--inh-caps=-all"],
      join(staged(host.runtime), "bin/bwrap"),
      ...argumentsFor(mounts.map((mount) => ({ ...mount, source: staged(mount.source) }))),
    ],
    options,
  );
}

function isReachableBy(user: number, folder: string): boolean {
  const { uid, mode } = statSync(folder);
  const mayEnter = uid === user || (mode & 0o001) !== 0;
  return mayEnter && (folder === "/" || isReachableBy(user, dirname(folder)));
}
