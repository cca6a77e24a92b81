import {
  chmodSync,
  chownSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmdirSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import type { MemoryGuard, MemoryGuards, MemoryWatch } from "./memory-guard.ts";

const VERSIONS = {
  // Joining through `tasks` spares a single thread the kernel's global lock.
  1: {
    join: "tasks",
    limit: "memory.limit_in_bytes",
    swap: "memory.memsw.limit_in_bytes",
    kills: "memory.oom_control",
    used: "memory.usage_in_bytes",
  },
  2: {
    join: "cgroup.procs",
    limit: "memory.max",
    swap: "memory.swap.max",
    kills: "memory.events",
    used: "memory.current",
  },
};

interface Tree {
  version: 1 | 2;
  limitBytes: number;
  /** The user that sandboxes run as, if it is not ours. */
  user: number | undefined;
}

/** Cgroups beneath the executor's own. Throws if it may not make any. */
export function openCgroups(limitBytes: number, user: number | undefined): MemoryGuards {
  const { version, own } = findOwnCgroup();
  const tree: Tree = { version, limitBytes, user };
  if (version === 2) delegateMemory(own);
  for (const name of readdirSync(own)) {
    const [, pid] = /^toolyard-(\d+)$/.exec(name) ?? [];
    // Left by an executor that was killed.
    if (pid && !existsSync(`/proc/${pid}`)) void removeTree(join(own, name));
  }
  const root = makeBranch(tree, join(own, `toolyard-${process.pid}`));
  let templates = 0;
  return {
    kind: "cgroup",
    forTemplate: () => new CgroupGuard(tree, makeBranch(tree, join(root, `template-${templates++}`))),
    [Symbol.asyncDispose]: () => removeTree(root),
  };
}

/** A sandbox's id is used again once it is gone, and so is its cgroup: removed ones linger in the kernel. */
class CgroupGuard implements MemoryGuard {
  readonly cgroups: string;
  readonly #tree: Tree;
  readonly #lowered = new Set<number>();
  readonly #killsBefore = new Map<number, number>();

  constructor(tree: Tree, folder: string) {
    this.#tree = tree;
    this.cgroups = folder;
  }

  adopt(templatePid: number): void {
    writeFileSync(join(this.#makeLeaf("self"), "cgroup.procs"), String(templatePid));
  }

  prepare(sandboxId: number): string {
    if (!this.#killsBefore.has(sandboxId)) this.#makeLeaf(String(sandboxId));
    if (this.#lowered.delete(sandboxId)) this.#setLimit(String(sandboxId), this.#tree.limitBytes);
    this.#killsBefore.set(sandboxId, this.#kills(sandboxId));
    return `${sandboxId}/${VERSIONS[this.#tree.version].join}`;
  }

  watch(sandboxId: number, limitBytes: number | undefined): MemoryWatch {
    let before = this.#killsBefore.get(sandboxId) ?? 0;
    if (limitBytes && limitBytes < this.#tree.limitBytes) {
      this.#lowered.add(sandboxId);
      this.#setLimit(String(sandboxId), limitBytes);
    }
    const usedBytes = (): number =>
      Number(readFileSync(join(this.cgroups, String(sandboxId), VERSIONS[this.#tree.version].used), "utf8"));
    const wasExceeded = (): boolean => {
      const seen = before;
      before = this.#kills(sandboxId);
      return before > seen;
    };
    return { usedBytes, wasExceeded, [Symbol.dispose]: () => {} };
  }

  #kills(sandboxId: number): number {
    const counters = readFileSync(join(this.cgroups, String(sandboxId), VERSIONS[this.#tree.version].kills), "utf8");
    return Number(/^oom_kill (\d+)$/m.exec(counters)?.[1]);
  }

  #makeLeaf(name: string): string {
    const { version, limitBytes, user } = this.#tree;
    const leaf = makeFolder(join(this.cgroups, name));
    this.#setLimit(name, limitBytes);
    // Version 1 limits memory and swap together. The file is absent where swap is not counted.
    const swap = join(leaf, VERSIONS[version].swap);
    if (existsSync(swap)) writeFileSync(swap, version === 1 ? `${limitBytes}` : "0");
    if (user !== undefined) chownSync(join(leaf, VERSIONS[version].join), user, user);
    return leaf;
  }

  #setLimit(name: string, bytes: number): void {
    writeFileSync(join(this.cgroups, name, VERSIONS[this.#tree.version].limit), String(bytes));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return removeTree(this.cgroups);
  }
}

function findOwnCgroup(): { version: 1 | 2; own: string } {
  const memberships = readFileSync("/proc/self/cgroup", "utf8");
  const legacy = /^\d+:memory:(.*)$/m.exec(memberships)?.[1];
  if (legacy !== undefined) return { version: 1, own: join("/sys/fs/cgroup/memory", legacy) };
  return { version: 2, own: join("/sys/fs/cgroup", /^0::(.*)$/m.exec(memberships)?.[1] ?? "") };
}

/** Version 2 gives a controller only to the children of a cgroup with no process of its own. */
function delegateMemory(own: string): void {
  if (readFileSync(join(own, "cgroup.subtree_control"), "utf8").includes("memory")) return;
  const members = readFileSync(join(own, "cgroup.procs"), "utf8").trim().split("\n");
  const ours = [process.pid, process.ppid].map(String);
  if (!members.every((pid) => ours.includes(pid))) throw new Error("other programs share the executor's cgroup");
  const leaf = makeFolder(join(own, "executor"));
  for (const pid of members) writeFileSync(join(leaf, "cgroup.procs"), pid);
  writeFileSync(join(own, "cgroup.subtree_control"), "+memory");
}

function makeBranch({ version, user }: Tree, path: string): string {
  makeFolder(path);
  if (version === 1) return path;
  writeFileSync(join(path, "cgroup.subtree_control"), "+memory");
  // Moving between two cgroups takes the right to write to their common parent.
  if (user !== undefined) chownSync(join(path, "cgroup.procs"), user, user);
  return path;
}

function makeFolder(path: string): string {
  mkdirSync(path, { recursive: true });
  chmodSync(path, 0o755);
  return path;
}

/** A cgroup stays busy for a moment after its last process is killed. What is left, the next executor removes. */
async function removeTree(path: string): Promise<void> {
  for (let tries = 0; tries < 200 && existsSync(path); tries++) {
    try {
      const folders = readdirSync(path, { recursive: true, withFileTypes: true }).filter((entry) =>
        entry.isDirectory(),
      );
      for (const folder of folders.reverse()) rmdirSync(join(folder.parentPath, folder.name));
      rmdirSync(path);
    } catch {
      await setTimeout(10);
    }
  }
}
