import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { download, fenced, runCode, startStack, upload } from "../support/index.ts";

const MiB = 2 ** 20;

describe.for(["true", "false"])("with TOOLYARD_USE_CGROUPS=%s", (useCgroups) => {
  let stack: Awaited<ReturnType<typeof startStack>>;
  const run = (code: string, fields = {}) => runCode(fenced(code), { stack, ...fields });

  beforeAll(async () => {
    stack = await startStack({
      TOOLYARD_USE_CGROUPS: useCgroups,
      TOOLYARD_PRELOAD: "none",
      TOOLYARD_JOB_MEMORY_BYTES: String(200 * MiB),
      TOOLYARD_JOB_FOLDER_BYTES: String(100 * MiB),
      TOOLYARD_JOB_PROCESSES: "40",
      TOOLYARD_MAX_FILE_BYTES: String(60 * MiB),
      TOOLYARD_MAX_RETURNED_FILES: "20",
    });
  });
  afterAll(() => stack.stop());

  test.for([
    ["one process", 'held = b"x" * 400 * 2**20'],
    ["shared memory", 'import mmap\nheld = mmap.mmap(-1, 400 * 2**20)\nfor _ in range(400): held.write(b"x" * 2**20)'],
    [
      "files and memory together",
      'with open("/tmp/f", "wb") as f:\n    for _ in range(90): f.write(b"x" * 2**20)\nheld = b"x" * 150 * 2**20',
    ],
    [
      "several processes together",
      'import os\nfor _ in range(4):\n    if os.fork() == 0:\n        held = b"x" * 80 * 2**20; time.sleep(30)\nos.wait(); os.kill(os.getpid(), 9)',
    ],
  ])("the memory limit stops %s, and keeps the files", async ([, code]) => {
    const result = await run(`import time\nwith open("early.txt", "w") as f: f.write("1")\n${code}\ntime.sleep(30)`);
    expect(result).toMatchObject({ exitCode: 137, output: "Killed: past the memory limit of 200 MiB.\n" });
    expect(result.usage.blocks[0].limit_hit).toBe("memory");
    expect(Object.keys(result.files)).toEqual(["early.txt"]);
    // The next job in the same cgroup is not blamed.
    expect((await run("raise SystemExit(2)")).usage.blocks[0].limit_hit).toBeNull();
  });

  test("memory that forks share is counted once", async () => {
    const code = `import os, time
held = b"x" * 100 * 2**20
for _ in range(5):
    if os.fork() == 0: time.sleep(0.4); os._exit(0)
print([os.wait()[1] for _ in range(5)])`;
    const result = await run(code);
    expect(result.output).toBe("[0, 0, 0, 0, 0]\n");
    expect(result.usage.blocks[0].peak_memory_bytes).toBeGreaterThan(100 * MiB);
  });

  test("each job has the process limit to itself", async () => {
    const code =
      'import subprocess, time\nkids = [subprocess.Popen(["sleep", "30"]) for _ in range(30)]\ntime.sleep(0.3)';
    expect((await Promise.all([run(code), run(code)])).map((result) => result.exitCode)).toEqual([0, 0]);
    const result = await run('import subprocess\nkids = [subprocess.Popen(["sleep", "30"]) for _ in range(60)]');
    expect(result.output).toMatch(/BlockingIOError.*\nThe job is at its limit of 40 processes and threads\.\n$/);
  });

  test("a fork bomb ends at its timeout", async () => {
    const bomb = "import os\nwhile True:\n    try: os.fork()\n    except OSError: pass";
    expect((await run(bomb, { autogen_timeout: 0.3 })).exitCode).toBe(124);
    expect((await run("print(1)")).output).toBe("1\n");
  });

  test("a full working folder is named", async () => {
    const result = await run('with open("big", "wb") as f:\n    for _ in range(120): f.write(b"x" * 2**20)');
    expect(result.output).toContain("No space left on device");
    expect(result.output).toContain("A folder is full: the limit is 100 MiB.\n");
    expect(result.output).toContain('Not returned: "big"; the limit for a file is 60 MiB.\n');
  });

  test("files past the limits are named and the rest returned", async () => {
    const many = await run('for n in range(25): open(f"{n:02}.txt", "w").close()');
    expect(Object.keys(many.files)).toHaveLength(20);
    expect(many.output).toBe('Not returned: "20.txt" and 4 more; the limit is 20 files.\n');
    const sparse = await run('for name in "abc": open(name, "w").truncate(45 * 2**20)');
    expect(sparse.output).toBe('Not returned: "c"; the limit for all files is 100 MiB.\n');
    expect((await download(sparse.files.b, { stack })).length).toBe(45 * MiB);
  });

  test("input files that cannot fit are refused before anything runs", async () => {
    const ids = await Promise.all(["a", "b"].map((name) => upload(name, Buffer.alloc(55 * MiB), { stack })));
    await expect(run("print(1)", { agent_files: ids })).rejects.toThrow(/HTTP 413.*limit of 100 MiB/);
  });
});
