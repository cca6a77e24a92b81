import { ok } from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../scripts/set-up/launch.js";
import { temporaryFolder, until } from "../support/index.ts";

/** `toolyard up` of this checkout, or of the one that the script is given. */
export const UP = ["node", join(process.argv[2] ?? ROOT, "apps/cli/src/main.ts"), "up"];

/** EXT4_IOC_SHUTDOWN with EXT4_GOING_FLAGS_NOLOGFLUSH: neither data nor the journal is written any more. */
const SHUT_DOWN = `import fcntl, os, struct, sys
fcntl.ioctl(os.open(sys.argv[1], os.O_RDONLY), 0x8004587D, struct.pack("I", 2))`;

const run = (program: string, ...args: string[]) => execFileSync(program, args, { stdio: "pipe" });

/** A small ext4 file system in an image file, for `await using`. It takes root, and a mount namespace that no other program copies. */
export async function loopDisk(size: string) {
  const scratch = await temporaryFolder();
  const [image, path] = ["image", "disk"].map((name) => join(scratch.path, name));
  mkdirSync(path);
  run("mkfs.ext4", "-q", image, size);
  const isMounted = () => statSync(path).dev !== statSync(scratch.path).dev;
  const mount = () => run("mount", "-o", "loop", image, path);
  // Killed processes take a moment to let go of their files.
  async function unmount() {
    await until(() => Promise.try(() => run("umount", path)).catch(() => false));
    await until(() => run("losetup", "--associated", image).length === 0);
  }
  mount();
  return {
    path,
    cutPower() {
      ok(isMounted(), "This would shut down the file system around the image.");
      run("python3", "-c", SHUT_DOWN, path);
    },
    async restorePower() {
      await unmount();
      mount();
    },
    async [Symbol.asyncDispose]() {
      if (isMounted()) await unmount();
      await scratch.remove();
    },
  };
}
