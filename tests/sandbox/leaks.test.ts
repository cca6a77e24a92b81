import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { expect, test } from "vitest";
import {
  descendants,
  fenced,
  runCode,
  startStack,
  stillRunning,
  temporaryFolder,
  toolRequest,
  until,
} from "../support/index.ts";

/** `SOAK_JOBS=5000 npm test -- leaks` is the long version. */
const JOBS = Number(process.env.SOAK_JOBS ?? 400);
const CLIENTS = 6;
const ROUNDS = 10;

/** Each kind of job, with the exit code that it must get. */
const kinds: [message: string, exitCode: number, fields?: object][] = [
  [fenced("print(6 * 7)"), 0],
  [fenced("import pydantic\nopen('a.txt', 'w').write('a')"), 0],
  [fenced("sleep 600 & setsid sleep 600 & touch /tmp/a /dev/shm/b", "sh"), 0],
  [fenced("while True: pass"), 124, { autogen_timeout: 0.03 }],
  [fenced("import ctypes; ctypes.string_at(0)"), 139],
  [fenced("print('x' * 300_000); 1 / 0"), 1],
  // The supervisor dies when it looks for the limit behind this failure.
  [fenced("import resource; resource.prlimit(1, resource.RLIMIT_NOFILE, (0, 0)); exit(1)"), 137],
];

async function disconnectMidStream({ urls, adminKey }) {
  const response = await fetch(`${urls.tool}/v1/chat/completions`, {
    method: "POST",
    headers: { authorization: `Bearer ${adminKey}`, "content-type": "application/json" },
    body: JSON.stringify(toolRequest(fenced("echo running; sleep 600", "sh"), { stream: true })),
  });
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) if (text.includes("running")) return;
  throw new Error("The stream ended before the job had started");
}

test("mixed jobs leave no process, mount, descriptor or file, and memory stays flat", {
  timeout: 900_000,
}, async () => {
  await using temporary = await temporaryFolder();
  await using stack = await startStack({ TOOLYARD_PRELOAD: "pydantic", TMPDIR: temporary.path });
  const sandboxed = () => descendants(stack.pid).filter(({ name }) => !/^(mongod|minio|nats-server)/.test(name));
  const holdings = () => ({
    processes: sandboxed().length,
    mounts: readFileSync(`/proc/${stack.pid}/mountinfo`, "utf8"),
    // Connections to the servers and from clients are pooled, so their number says nothing.
    descriptors: descriptorsOf(stack.pid).filter((target) => !isTcp(target)).length,
    files: readdirSync(temporary.path),
  });
  const residentMiB = () =>
    Number(readFileSync(`/proc/${stack.pid}/status`, "utf8").match(/RssAnon:\s+(\d+)/)[1]) / 1024;

  // Two templates, each with three spares of two processes.
  await until(
    () => sandboxed().filter(({ name }) => name === "python").length === 6 && stack.logs().includes("pydantic"),
  );
  const before = holdings();
  const memory = [];
  let sent = 0;
  for (let round = 1; round <= ROUNDS; round++) {
    const client = async () => {
      while (sent < (JOBS * round) / ROUNDS) {
        const kind = kinds[sent++ % (kinds.length + 1)];
        if (!kind) await disconnectMidStream(stack);
        else expect((await runCode(kind[0], { stack, ...kind[2] })).exitCode, kind[0]).toBe(kind[1]);
      }
    };
    await Promise.all(Array.from({ length: CLIENTS }, client));
    memory.push(Math.round(residentMiB()));
  }

  const noMoreDescriptors = expect.toSatisfy((count) => count <= before.descriptors);
  await expect.poll(holdings, { timeout: 20_000 }).toEqual({ ...before, descriptors: noMoreDescriptors });
  // The heap grows to its working size at first, and rises and falls with each collection after that.
  const growth = Math.min(...memory.slice(-3)) - Math.max(...memory.slice(0, ROUNDS / 2));
  expect(growth, `MiB by round: ${memory}`).toBeLessThan(60);
  if (process.env.SOAK_JOBS) console.log(`MiB by round: ${memory.join(" ")}`);

  const all = descendants(stack.pid);
  expect(await stack.stop("SIGINT")).toBe(0);
  expect(stillRunning(all)).toEqual([]);
});

function descriptorsOf(pid: number) {
  return readdirSync(`/proc/${pid}/fd`).flatMap((fd) => {
    try {
      return readlinkSync(`/proc/${pid}/fd/${fd}`);
    } catch {
      return [];
    }
  });
}

function isTcp(target: string) {
  const inode = target.match(/^socket:\[(\d+)\]$/)?.[1];
  return inode !== undefined && readFileSync("/proc/net/tcp", "utf8").includes(` ${inode} `);
}
