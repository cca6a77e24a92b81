import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import { realpathSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import type { SandboxSettings } from "../settings.ts";
import type { Mount } from "./policy.ts";

/** Root is exempt from the process limit, so an executor that is root runs sandboxes as someone else. */
export function sandboxUser(settings: SandboxSettings): number | undefined {
  return process.getuid?.() === 0 ? settings.TOOLYARD_SANDBOX_UID : undefined;
}

/** The child leads its own process group, out of Ctrl-C's reach. */
export function spawnBubblewrap(
  settings: SandboxSettings,
  mounts: Mount[],
  argumentsFor: (mounts: Mount[]) => string[],
  given: SpawnOptions,
): ChildProcess {
  const bwrap = join(settings.TOOLYARD_RUNTIME, "bin/bwrap");
  const user = sandboxUser(settings);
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
      join(staged(settings.TOOLYARD_RUNTIME), "bin/bwrap"),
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
