import { once } from "node:events";
import { globSync, readFileSync } from "node:fs";
import { chmod, mkdir, mkdtempDisposable, writeFile } from "node:fs/promises";
import { get } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { duplexPair, type Readable } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { createLogger } from "@toolyard/logging";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { type Command, type RunOptions, type Sandbox, Sandboxes, START_HOOK } from "./index.ts";

const resources = new AsyncDisposableStack();
let sandboxes: Sandboxes;

beforeAll(async () => {
  const { path } = resources.use(await mkdtempDisposable(join(tmpdir(), "toolyard-test-")));
  const [packages, root] = [join(path, "packages"), join(path, "environments")];
  await Promise.all([chmod(path, 0o755), mkdir(packages), mkdir(root)]);
  await writeFile(join(packages, "toolyard.pth"), START_HOOK);
  await writeFile(join(packages, "large.py"), 'held = b"x" * 2**26');
  await writeFile(
    join(packages, "doomed.py"),
    `with open("/proc/self/comm", "w") as name: name.write("doomed-${process.pid}")`,
  );
  const started = await Sandboxes.start({
    runtime: process.env.TOOLYARD_RUNTIME,
    cache: process.env.TOOLYARD_CACHE,
    packages,
    environments: { root, lease: () => Promise.reject(new Error("there are none")), trim: async () => {} },
    uid: 60900,
    memoryBytes: 2 ** 29,
    folderBytes: 2 ** 27,
    processes: 64,
    templateMemoryBytes: 2 ** 30,
    useCgroups: true,
    log: createLogger("silent"),
  });
  sandboxes = resources.use(started);
}, 120_000);
afterAll(() => resources.disposeAsync());

const shell = (code: string): Command => ({ argv: ["bash", "-c", code] });

/** Reads on until the text so far matches, and leaves the rest in the stream. */
async function readUntil(stream: Readable, pattern: RegExp) {
  let seen = "";
  for await (const chunk of stream.iterator({ destroyOnReturn: false })) {
    seen += chunk;
    if (pattern.test(seen)) return seen;
  }
  throw new Error(`The stream ended with ${JSON.stringify(seen)}`);
}

async function printed(start: (options: RunOptions) => { ended: Promise<unknown> }) {
  let output = "";
  const onOutput = (bytes: Buffer) => {
    output += bytes;
  };
  await start({ onOutput }).ended;
  return output;
}

async function script(sandbox: Sandbox, code: string) {
  const path = `/tmp/${crypto.randomUUID()}.py`;
  await sandbox.files.write(path, Buffer.from(code));
  return { script: { path } };
}

describe.concurrent("a sandbox", () => {
  test("runs two processes, a terminal and a server at once", async () => {
    using sandbox = await sandboxes.open();
    const upper = sandbox.spawn({
      argv: ["python", "-c", "import sys\nfor line in sys.stdin: print(line.upper(), end='')"],
    });
    const waiter = sandbox.spawn(shell("read -r line; echo $line > page.txt; echo saved >&2; exit 3"));
    const terminal = sandbox.spawn({ argv: ["bash", "--norc"] }, { terminal: { columns: 100, rows: 30 } });
    const server = sandbox.spawn({ argv: ["python", "-m", "http.server", "8000"] });

    upper.stdin.write("one\n");
    expect(await readUntil(upper.stdout, /\n/)).toBe("ONE\n");
    waiter.stdin.write("from the second process\n");
    expect([await text(waiter.stderr), await waiter.ended]).toMatchObject(["saved\n", { status: 3 }]);

    await readUntil(server.stdout, /Serving HTTP/);
    const connection = await sandbox.connect(8000);
    const [response] = await once(get({ path: "/page.txt", createConnection: () => connection }), "response");
    expect(await text(response)).toBe("from the second process\n");

    terminal.stdin.write("stty size; echo $((6 * 7))\n");
    expect(await readUntil(terminal.stdout, /42/)).toContain("30 100");
    terminal.resize({ columns: 60, rows: 20 });
    terminal.stdin.write("stty size; python -c 'import time; print(7 * 8); time.sleep(600)'\n");
    expect(await readUntil(terminal.stdout, /56/)).toContain("20 60");
    terminal.stdin.write("\x03");
    await readUntil(terminal.stdout, /KeyboardInterrupt/);
    terminal.stdin.write("exit 5\n");
    terminal.stdout.resume();
    expect(await terminal.ended).toMatchObject({ status: 5 });

    server.signal("SIGTERM");
    expect(await server.ended).toMatchObject({ status: -15 });
    await expect(sandbox.connect(8000)).rejects.toThrow("Nothing in the sandbox listens on port 8000");
    upper.stdin.end("two\n");
    expect([await text(upper.stdout), await upper.ended]).toMatchObject(["TWO\n", { status: 0 }]);
  });

  test("holds up a process whose output is not read, and no other", async () => {
    using sandbox = await sandboxes.open();
    const flood = sandbox.spawn(shell("head -c 50000000 /dev/zero; touch finished"));
    await once(flood.stdout, "readable");
    const copy = sandbox.spawn({ argv: ["cat"] });
    const sent = Buffer.alloc(5_000_000, "0123456789abc");
    copy.stdin.end(sent);
    expect((await buffer(copy.stdout)).equals(sent)).toBe(true);
    expect([await sandbox.files.list("."), flood.stdout.readableLength < 2 ** 20]).toEqual([[], true]);
    expect((await buffer(flood.stdout)).length).toBe(50_000_000);
  });

  test("says why a program cannot start, and stops one at its time limit", async () => {
    using sandbox = await sandboxes.open();
    const missing = sandbox.spawn({ argv: ["no-such-program"] });
    expect([await text(missing.stderr), await missing.ended]).toMatchObject([/No such file/, { status: 127 }]);
    const [slow, other] = [sandbox.spawn(shell("sleep 600"), { timeoutMs: 50 }), sandbox.spawn({ argv: ["cat"] })];
    expect(await slow.ended).toMatchObject({ status: -9, limit: "timeout" });
    other.stdin.end("spared");
    expect(await text(other.stdout)).toBe("spared");
  });

  test("keeps each kernel's variables apart, until the kernel dies", async () => {
    using sandbox = await sandboxes.open();
    const [first, second] = [sandbox.kernel(), sandbox.kernel()];
    const inKernel = async (kernel, code: string) => {
      const command = await script(sandbox, code);
      return printed((options) => kernel.run(command, options));
    };
    await inKernel(first, "x = 1");
    await inKernel(second, "x = 2");
    expect([await inKernel(first, "print(x)"), await inKernel(second, "print(x)")]).toEqual(["1\n", "2\n"]);
    await inKernel(first, "import os; os._exit(0)");
    expect([first.isAlive, second.isAlive]).toEqual([false, true]);
    expect(await inKernel(first, "print('x' in dir())")).toBe("False\n");
  });

  test("counts the CPU time of background children, whatever a script says of itself", async () => {
    using sandbox = await sandboxes.open();
    const code = `import os, resource, time
resource.getrusage = lambda _, real=resource.getrusage(resource.RUSAGE_CHILDREN): real
done, tell = os.pipe()
if os.fork() == 0:
    held = b"x" * 2**26
    while time.process_time() < 0.3: pass
    os.write(tell, b"!"); time.sleep(600)
os.read(done, 1)`;
    const { cpuMs } = await sandbox.run(await script(sandbox, code)).ended;
    expect(cpuMs).toBeGreaterThanOrEqual(300);
    const usage = await sandbox.usage();
    expect(usage.cpuMs).toBeGreaterThanOrEqual(cpuMs);
    expect(usage.memoryBytes).toBeGreaterThan(2 ** 26);
  });

  test("halts every process while it is frozen", async () => {
    using sandbox = await sandboxes.open();
    const echo = sandbox.spawn(shell("echo $$; exec cat"));
    const pid = Number(await readUntil(echo.stdout, /\n/));
    await sandbox.freeze();
    echo.stdin.write("later\n");
    await sandbox.usage();
    expect([pid, echo.stdout.readableLength]).toEqual([2, 0]);
    sandbox.thaw();
    expect(await readUntil(echo.stdout, /\n/)).toBe("later\n");
  });

  test("writes, reads, lists and watches files", async () => {
    using sandbox = await sandboxes.open();
    const { files } = sandbox;
    const large = Buffer.alloc(5_000_000, "abcdefg");
    await files.write("deep/large", large);
    const changes: string[] = [];
    using _watch = await files.watch("deep", ({ path, change }) => changes.push(`${change} ${path}`));
    await sandbox.run(shell("cd deep; echo hi > note; ln -s note link; mv large moved")).ended;
    expect((await files.read("deep/moved", 10_000_000)).equals(large)).toBe(true);
    expect(await files.list("deep")).toMatchObject([
      { path: "link", kind: "link", target: "note" },
      { path: "moved", kind: "file", bytes: 5_000_000 },
      { path: "note", kind: "file", bytes: 3 },
    ]);
    expect(changes).toEqual(["created note", "written note", "created link", "removed large", "created moved"]);
    await expect(files.read("deep/moved", 1000)).rejects.toThrow("File too large");
    await expect(files.list("none")).rejects.toThrow("No such file");
    await expect(files.write("/etc/planted", large)).rejects.toThrow("Read-only file system");
  });

  test("starts no process whose upload has failed", async () => {
    using sandbox = await sandboxes.open();
    using upload = sandbox.files.upload();
    upload.add("/usr/planted");
    upload.add("passed-over");
    expect(await sandbox.run(shell("touch ran"), { upload }).ended).toMatchObject({ kind: "not_started" });
    expect([upload.failure, await sandbox.files.list(".")]).toMatchObject([{ path: "/usr/planted" }, []]);
  });

  test("dials out only through its network, and outlives a connection that closes while nothing runs", async () => {
    using sandbox = await sandboxes.open();
    const [ours, theirs] = duplexPair();
    sandbox.useNetwork({
      reach: "outside",
      admitsName: () => true,
      admit: async ({ host }) => (host === "allowed.test" ? async () => theirs : undefined),
      beforeSend: async () => {},
      onFailure: () => {},
    });
    const kernel = sandbox.kernel();
    const first = await script(
      sandbox,
      'import socket\nkept = socket.create_connection(("allowed.test", 80)); kept.send(b"hi")',
    );
    await kernel.run(first).ended;
    expect(await readUntil(ours, /hi/)).toBe("hi");
    await sandbox.freeze();
    ours.end("bye");
    const second = await script(
      sandbox,
      'print(kept.recv(9), kept.recv(9), socket.socket().connect_ex(("other.test", 80)))',
    );
    expect(await printed((options) => kernel.run(second, options))).toBe("b'bye' b'' 101\n");
  });

  test("that is disposed of ends its processes and their streams", async () => {
    const sandbox = await sandboxes.open();
    const sleeper = sandbox.spawn(shell("echo running; sleep 600"));
    await readUntil(sleeper.stdout, /running/);
    sandbox[Symbol.dispose]();
    expect(await sleeper.ended).toMatchObject({ status: -9 });
    await expect(text(sleeper.stdout)).rejects.toThrow("Premature close");
    await expect(sandbox.files.write("late", Buffer.from(""))).rejects.toThrow("The sandbox has ended");
  });
});

describe("a sandbox whose template holds a library", () => {
  const IS_HELD = (name: string) => `print("${name}" in vars(__import__("sys"))["modules"])`;
  const run = async (sandbox: Sandbox, code: string) => {
    const command = await script(sandbox, code);
    return printed((options) => sandbox.run(command, options));
  };

  async function openWarm(name: string) {
    await sandboxes.preload([name]);
    return vi.waitUntil(
      async () => {
        const sandbox = await sandboxes.open({ imports: [name] });
        return (await run(sandbox, IS_HELD(name))) === "True\n" ? sandbox : sandbox[Symbol.dispose]();
      },
      { timeout: 25_000 },
    );
  }

  test("has a small supervisor, and scripts that are as confined as any", async () => {
    using sandbox = await openWarm("large");
    const status = await run(sandbox, 'print(*(open(f"/proc/{pid}/status").read() for pid in (1, "self")))');
    const [supervisor, runner] = [...status.matchAll(/RssAnon:\s+(\d+)/g)].map(([, kiB]) => Number(kiB) * 1024);
    expect([supervisor < 2 ** 24, runner > 2 ** 26]).toEqual([true, true]);

    using fresh = await sandboxes.open({ imports: ["large"] });
    await fresh.files.write("self_test.py", readFileSync(join(import.meta.dirname, "../guest/self_test.py")));
    const selfTest = { script: { path: "self_test.py" } };
    expect(await printed((options) => fresh.run(selfTest, { ...options, stdin: "64" }))).toBe("confined\n");
    expect(await run(fresh, "import os\nos.setsid()\nprint(os.getppid())")).toBe("1\n");
    const crash = await script(fresh, "import os, time\nwhile time.process_time() < 0.1: pass\nos.abort()");
    expect(await fresh.run(crash).ended).toMatchObject({ status: -6, cpuMs: expect.toSatisfy((ms) => ms > 50) });
  });

  test("outlives that template", async () => {
    using sandbox = await openWarm("doomed");
    const kernel = sandbox.kernel();
    await kernel.run(await script(sandbox, "kept = 42")).ended;
    const isTemplate = (path: string) =>
      Promise.try(() => readFileSync(path, "utf8") === `doomed-${process.pid}\n`).catch(() => false);
    const templates = async () => {
      const paths = globSync("/proc/[0-9]*/comm");
      const found = await Promise.all(paths.map(isTemplate));
      return paths.filter((_, index) => found[index]).map((path) => Number(path.split("/")[2]));
    };
    const [template] = (await templates()).sort((a, b) => a - b);
    process.kill(template, "SIGKILL");
    await vi.waitUntil(async () => !(await templates()).includes(template));

    const command = await script(sandbox, "print(kept)");
    expect(await printed((options) => kernel.run(command, options))).toBe("42\n");
    expect(await run(sandbox, `${IS_HELD("doomed")}\nimport doomed`)).toBe("False\n");
    await kernel.run(await script(sandbox, "import os; os._exit(0)")).ended;
    expect([kernel.isAlive, sandbox.isAlive]).toEqual([false, true]);
    using _again = await openWarm("doomed");
  });
});

test("a sandbox that fills its user's allowance of descriptors in flight keeps no other from starting", async () => {
  using hog = await sandboxes.open();
  const code = `import socket, time
ours, theirs = socket.socketpair()
try:
    while True: socket.send_fds(ours, [b"x"], [0] * 250)
except OSError as error: print(error.strerror)
time.sleep(600)`;
  expect(await readUntil(hog.spawn({ argv: ["python", "-c", code] }).stdout, /\n/)).toContain("Too many references");
  using other = await sandboxes.open();
  expect(await printed((options) => other.run(shell("echo ran"), options))).toBe("ran\n");
});
