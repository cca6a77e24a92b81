import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "../support/until.ts";

/** A cgroup beneath this process's own, with a memory limit and no swap. */
export function memoryCap(limitBytes: number) {
  const memberships = readFileSync("/proc/self/cgroup", "utf8");
  const legacy = /^\d+:memory:(.*)$/m.exec(memberships)?.[1];
  const own = legacy
    ? join("/sys/fs/cgroup/memory", legacy)
    : join("/sys/fs/cgroup", /^0::(.*)$/m.exec(memberships)[1]);
  const path = join(own, `pressure-${process.pid}`);
  const read = (name: string) => readFileSync(join(path, name), "utf8");
  const count = (file: string, name: string) => Number(new RegExp(`^${name} (\\d+)$`, "m").exec(read(file))?.[1]);
  if (!legacy) {
    // Version 2 gives a controller only to the children of a cgroup that has no process of its own.
    mkdirSync(join(own, "driver"), { recursive: true });
    for (const pid of readFileSync(join(own, "cgroup.procs"), "utf8").match(/\d+/g) ?? [])
      if ([process.pid, process.ppid].includes(Number(pid))) writeFileSync(join(own, "driver/cgroup.procs"), pid);
    writeFileSync(join(own, "cgroup.subtree_control"), "+memory");
  }
  mkdirSync(path);
  writeFileSync(join(path, legacy ? "memory.limit_in_bytes" : "memory.max"), String(limitBytes));
  const swap = join(path, legacy ? "memory.memsw.limit_in_bytes" : "memory.swap.max");
  if (existsSync(swap)) writeFileSync(swap, legacy ? String(limitBytes) : "0");
  return {
    around: (command: string[]) => ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', path, ...command],
    /** Without the cache of files, which the kernel takes back before it kills. */
    usedBytes: () =>
      (legacy ? ["total_rss", "total_shmem"] : ["anon", "shmem"]).reduce(
        (sum, it) => sum + count("memory.stat", it),
        0,
      ),
    /** Sandboxes have cgroups of their own, and one that is killed for its memory is not counted. */
    kills: () => count(legacy ? "memory.oom_control" : "memory.events.local", "oom_kill"),
    async [Symbol.asyncDispose]() {
      const remove = async () => {
        const folders = readdirSync(path, { recursive: true, withFileTypes: true }).filter((it) => it.isDirectory());
        for (const folder of folders.reverse()) rmdirSync(join(folder.parentPath, folder.name));
        rmdirSync(path);
        return true;
      };
      // A cgroup stays busy for a moment after its last process has ended.
      await until(() => remove().catch(() => false));
    },
  };
}
