import { once } from "node:events";
import { createServer } from "node:net";
import { describe, expect, test } from "vitest";
import { fenced, runCode, sharedStack } from "../support/index.ts";

const printed = async (code: string, language?: string) => (await runCode(fenced(code, language))).output;

/** Prints the name of the error that each expression raises. */
const attempts = (prelude: string, expressions: string[]) =>
  printed(`import errno\n${prelude}
for attempt in [${expressions.map((expression) => `lambda: ${expression}`).join(", ")}]:
    try: attempt(); print("allowed")
    except OSError as error: print(errno.errorcode[error.errno])`).then((output) => output.trim().split("\n"));

describe.concurrent("a job", () => {
  test("cannot reach a server on the host's loopback", async () => {
    await using server = createServer().listen(0, "127.0.0.1");
    await once(server, "listening");
    const ports = [server.address().port, new URL(sharedStack().urls.tool).port];
    const connections = ports.map((port) => `socket.create_connection(("127.0.0.1", ${port}), 2)`);
    expect(await attempts("import socket", connections)).toEqual(["ECONNREFUSED", "ECONNREFUSED"]);
  });

  test("has a loopback of its own, even while another job uses the same port", async () => {
    const serve = `import socket, time
server = socket.create_server(("localhost", 8000)); socket.create_connection(("localhost", 8000)); time.sleep(0.2); print("served")`;
    expect(await Promise.all([printed(serve), printed(serve)])).toEqual(["served\n", "served\n"]);
  });

  test("finds no setting, password or host path in any process that it can see", async () => {
    const { adminKey, settings, home } = sharedStack();
    const seen = await printed(
      `env; cat /proc/*/environ /proc/*/cmdline /etc/passwd 2>&1; ls -d ${home} /root /home 2>/dev/null`,
      "sh",
    );
    expect(seen).toContain("PATH=");
    for (const secret of [adminKey, home, "/root", "TOOLYARD_", settings.TOOLYARD_NATS_PASSWORD]) {
      expect(seen).not.toContain(secret);
    }
  });

  test("sees only itself and its supervisor, and no socket of the executor", async () => {
    const code = 'import os\nprint(sorted(p for p in os.listdir("/proc") if p.isdigit()), os.listdir("/proc/self/fd"))';
    expect(await printed(code)).toBe("['1', '2'] ['0', '1', '2', '3']\n");
    expect(await printed("find /tmp /opt/toolyard /etc /dev /mnt /var -type s; echo done", "sh")).toBe("done\n");
  });

  test("cannot write outside its own folders", async () => {
    const paths = [
      "/",
      "/dev/",
      "/etc/",
      "/usr/bin/",
      "/opt/toolyard/",
      "/mnt/",
      "/opt/runtime/lib/python3.13/site-packages/",
    ];
    expect(
      await attempts(
        "",
        paths.map((path) => `open("${path}mark", "w")`),
      ),
    ).toEqual(paths.map(() => "EROFS"));
  });

  test("finds nothing that an earlier job left", async () => {
    const code = `import os
marks = [folder + "/mark" for folder in (".", "/tmp", "/var/tmp", "/dev/shm", os.path.expanduser("~"))]
print(any(map(os.path.exists, marks)), os.listdir("/dev/pts"))
os.openpty()
for mark in marks: open(mark, "w").close()`;
    for (let run = 0; run < 5; run++) expect(await printed(code)).toBe("False ['ptmx']\n");
  });

  test("is refused the system calls that ordinary programs never need", async () => {
    const prelude = `import ctypes, os, socket
libc = ctypes.CDLL(None, use_errno=True)
number = ctypes.CDLL("/opt/runtime/lib/libseccomp.so.2").seccomp_syscall_resolve_name
def call(name, *arguments):
    if libc.syscall(number(name.encode()), *arguments, 0, 0, 0, 0) == -1: raise OSError(ctypes.get_errno(), name)`;
    const refused = ["mount", "umount2", "setns", "ptrace", "bpf", "keyctl", "userfaultfd", "perf_event_open"];
    const calls = [
      ...refused.map((name) => `call("${name}")`),
      'call("unshare", os.CLONE_NEWUSER)',
      'call("clone", os.CLONE_NEWUSER | 17)',
      'call("clone3")',
      'call("io_uring_setup")',
      "socket.socket(40)",
    ];
    const expected = [...refused.map(() => "EPERM"), "EPERM", "EPERM", "ENOSYS", "ENOSYS", "EAFNOSUPPORT"];
    expect(await attempts(prelude, calls)).toEqual(expected);
  });

  test("cannot open or kill its supervisor", async () => {
    expect(await attempts("import os", ['open("/proc/1/mem")', 'os.listdir("/proc/1/fd")'])).toEqual([
      "EACCES",
      "EACCES",
    ]);
    expect(await printed("for s in KILL STOP INT TERM RTMIN; do kill -$s 1; done; echo alive", "sh")).toBe("alive\n");
  });

  test("cannot signal another job through its process group", async () => {
    const bystander = printed('import time\ntime.sleep(0.5)\nprint("unharmed")');
    for (let run = 0; run < 5; run++) expect((await runCode(fenced("kill -KILL 0", "sh"))).exitCode).toBe(137);
    expect(await bystander).toBe("unharmed\n");
  });
});
