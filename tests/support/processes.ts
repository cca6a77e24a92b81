import { globSync, readFileSync } from "node:fs";

/** Undefined once the process is gone. A zombie counts as gone: it only waits for its parent. */
export function describeProcess(pid: number) {
  try {
    const [, name, state, parent] = readFileSync(`/proc/${pid}/stat`, "utf8").match(/\((.*)\) (\S) (\d+)/s);
    const commandLine = readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ");
    return state === "Z" ? undefined : { pid, name, parent: Number(parent), commandLine };
  } catch (error) {
    if (error.code === "ENOENT" || error.code === "ESRCH") return undefined;
    throw error;
  }
}

/** The running processes beneath one, at any depth. */
export function descendants(pid: number) {
  const all = globSync("[0-9]*", { cwd: "/proc" }).flatMap((entry) => describeProcess(Number(entry)) ?? []);
  const beneath = (parent: number) =>
    all.filter((it) => it.parent === parent).flatMap((child) => [child, ...beneath(child.pid)]);
  return beneath(pid);
}

export function stillRunning(processes: { pid: number }[]) {
  return processes.flatMap(({ pid }) => describeProcess(pid) ?? []);
}
