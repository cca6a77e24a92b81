import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ToolyardError } from "@toolyard/errors";
import type { Sandbox } from "./sandbox/sandbox.ts";

const SELF_TEST = join(import.meta.dirname, "../guest/self_test.py");

/** Runs a real script that checks its own confinement. A failure names the cause and the cure. */
export async function selfTest(open: () => Promise<Sandbox>, processLimit: number): Promise<void> {
  let report = "";
  try {
    using sandbox = await open();
    await sandbox.files.write("self_test.py", readFileSync(SELF_TEST));
    const onOutput = (bytes: Buffer): void => {
      report += bytes;
    };
    await sandbox.run(
      { script: { path: "self_test.py" } },
      { stdin: String(processLimit), timeoutMs: 30_000, onOutput },
    ).ended;
  } catch (error) {
    report = (error as Error).message;
  }
  if (report === "confined\n") return;
  throw new ToolyardError("unavailable", `The sandbox failed its self-test: ${report.trim()}\n${likelyCure()}`);
}

function likelyCure(): string {
  const kernelSetting = (name: string): string | undefined =>
    existsSync(`/proc/sys/${name}`) ? readFileSync(`/proc/sys/${name}`, "utf8").trim() : undefined;
  if (kernelSetting("kernel/apparmor_restrict_unprivileged_userns") === "1") {
    return "AppArmor restricts user namespaces here. Give Toolyard's bwrap a profile with `userns,` (docs/security.md has one), or run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`.";
  }
  if (kernelSetting("user/max_user_namespaces") === "0") {
    return "User namespaces are turned off. Run `sudo sysctl user.max_user_namespaces=20000`.";
  }
  if (kernelSetting("kernel/unprivileged_userns_clone") === "0") {
    return "User namespaces are for root only. Run `sudo sysctl kernel.unprivileged_userns_clone=1`.";
  }
  return "The sandbox needs Linux 5.14 or newer with unprivileged user namespaces. In Docker, add `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`.";
}
