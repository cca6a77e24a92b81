import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ToolyardError } from "@toolyard/errors";
import type { SandboxSettings } from "../settings.ts";
import type { Templates } from "../templates/templates.ts";

const SELF_TEST = join(import.meta.dirname, "../../guest/self_test.py");

/** Runs a real job that checks its own confinement. A failure names the cause and the cure. */
export async function selfTest(templates: Templates, settings: SandboxSettings): Promise<void> {
  let report = "";
  try {
    using sandbox = await templates.take([]);
    sandbox.write("self_test.py", readFileSync(SELF_TEST));
    await sandbox.run({
      program: "python",
      script: "self_test.py",
      stdin: String(settings.TOOLYARD_JOB_PROCESSES),
      timeoutMs: 30_000,
      onOutput: (bytes) => {
        report += bytes;
      },
    });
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
