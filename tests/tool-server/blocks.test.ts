import { describe, expect, test } from "vitest";
import { downloadAll, fenced, runCode } from "../support/index.ts";

const message = (...blocks: string[]) => blocks.join("\n\nThen:\n\n");

describe.concurrent("blocks", () => {
  test("run in order in one folder, and report on themselves", async () => {
    const result = await runCode(message(fenced("echo 20 > n", "sh"), fenced('print(int(open("n").read()) + 1)')));
    expect(result).toMatchObject({ output: "21\n", exitCode: 0 });
    expect(result.usage.summary).toBe("exitcode: 0 (execution succeeded)\nCode output: 21");
    const measured = { wall_ms: expect.any(Number), cpu_ms: expect.any(Number), peak_memory_bytes: expect.any(Number) };
    expect(result.usage.blocks).toEqual([0, 0].map((exit_code) => ({ exit_code, limit_hit: null, ...measured })));
  });

  test("without a name are not among the folder's files, yet import from it and can find it", async () => {
    const helper = fenced("# filename: h.py\n# execution: false\nN = 1");
    const listing = 'import os, h\nprint(os.listdir(), h.N, "PYTHONPATH" in os.environ)';
    const cold = `${listing}\nimport sys; sys.modules`;
    const beside = "import os\nprint(os.path.dirname(__file__))";
    const result = await runCode(message(helper, fenced(listing), fenced(cold), fenced("ls -A", "sh"), fenced(beside)));
    expect(result.output).toBe("['h.py'] 1 False\n['h.py'] 1 False\nh.py\n/mnt/data\n");
  });

  test("do not share variables", async () => {
    expect((await runCode(message(fenced("x = 1"), fenced('print("x" in globals())')))).output).toBe("False\n");
  });

  test("stop at the first failure", async () => {
    const result = await runCode(message(fenced("echo before; exit 9", "bash"), fenced("print('after')")));
    expect(result).toMatchObject({ output: "before\n", exitCode: 9 });
    expect(result.usage.summary).toMatch(/^exitcode: 9 \(execution failed\)/);
  });

  test.for([
    ["PY", "print(1)"],
    ["python3", "print(1)"],
    ["Shell", "[[ a == a ]] && echo 1"],
    ["", "print(1)"],
    ["", "python = 1\nprint(python)"],
    ["", "python3 -c 'print(1)'"],
    ["", "# a comment first\npip show -q numpy && echo 1"],
    ["", "#!/usr/bin/env bash\necho 1"],
    ["", "#!/usr/bin/env python\nprint(1)"],
    ["sh", "# filename: really.PY\nprint(1)"],
    ["text", "# filename: really.sh\necho 1"],
    ["python", "# filename: -dash.py\nprint(1)"],
    ["python", "\uFEFFprint(1)"],
  ])("tagged %j run %j", async ([tag, code]) => {
    expect(await runCode(fenced(code, tag))).toMatchObject({ output: "1\n", exitCode: 0 });
  });

  test("in an unknown language fail in their turn", async () => {
    const result = await runCode(message(fenced("print(1, end='')"), fenced("puts 2", "tcl"), fenced("print(3)")));
    expect(result).toMatchObject({
      output: expect.stringMatching(/^1\nBlock 2 .*\nunknown language tcl\n$/),
      exitCode: 1,
    });
  });

  test("of data are saved if they have a name, and otherwise passed over with a note", async () => {
    const result = await runCode(
      message(
        fenced("a: 1", "yaml"),
        fenced('// filename: conf/a.json\n{"n": 5}', "json"),
        fenced("// filename: a.c\n// execution: false\nint main;", "c"),
        fenced('import json\nprint(json.load(open("conf/a.json"))["n"])'),
      ),
    );
    expect(result.output).toMatch(/^Block 1 was passed over: .*\n5\n$/);
    expect(Object.keys(result.files).sort()).toEqual(["a.c", "conf/a.json"]);
  });

  test("can import a helper that comes later in the message", async () => {
    const helper = fenced("# filename: pkg/later.py\n# execution: false\nN = 3");
    expect((await runCode(message(fenced("from pkg.later import N\nprint(N)"), helper))).output).toBe("3\n");
  });

  test("of the same name replace each other in turn", async () => {
    const version = (n: number) => fenced(`# filename: v.py\n# execution: false\nN = ${n}`);
    const show = fenced("import v\nprint(v.N)");
    const result = await runCode(message(version(1), show, version(2), show));
    expect(result.output).toBe("1\n2\n");
    expect((await downloadAll(result.files))["v.py"]).toContain("N = 2");
  });

  test.for(["../x.py", "/etc/x.py", "a/../../x.py", "..\\x.py", "~/x.py", "/mnt/data-other/x.py"])(
    "cannot be named %s",
    async (name) => {
      const result = await runCode(fenced(`# filename: ${name}\nprint("ran")`));
      expect(result).toMatchObject({
        exitCode: 1,
        output: `Block 1 must name a file inside the working folder, not ${name}\n`,
      });
    },
  );

  test("that cannot be saved say why", async () => {
    const saved = (name: string) => fenced(`# filename: ${name}\n# execution: false`);
    for (const after of [[], [fenced("print('ran')")]]) {
      const result = await runCode(message(saved("a.py"), saved("a.py/b.py"), ...after));
      expect(result).toMatchObject({
        exitCode: 1,
        output: expect.stringMatching(/^Could not save a\.py\/b\.py: .*\n$/),
      });
    }
  });

  test("each get the standard input, and otherwise meet its end", async () => {
    const both = message(fenced("print(input())"), fenced("cat", "sh"));
    expect((await runCode(both, { stdin: "é\nrest" })).output).toBe("é\né\nrest");
    expect(await runCode(both)).toMatchObject({ exitCode: 1, output: expect.stringContaining("EOFError") });
    expect((await runCode(fenced("print('unread')"), { stdin: "x".repeat(3e6) })).output).toBe("unread\n");
  });

  test("larger than a bus message run", async () => {
    expect((await runCode(fenced(`print(len("${"x".repeat(3e6)}"))`))).output).toBe("3000000\n");
  });

  test("can use a server that an earlier block left running, which does not delay the end", async () => {
    const serve = fenced("mkfifo /tmp/pipe; setsid sh -c 'echo served > /tmp/pipe; sleep 600' &", "sh");
    expect((await runCode(message(serve, fenced("cat /tmp/pipe", "sh")))).output).toBe("served\n");
  });
});

describe.concurrent("a block that does not end by itself", () => {
  const stubborn =
    "import signal\nsignal.signal(signal.SIGTERM, signal.SIG_IGN)\nprint('so far', end='')\nwhile True: signal.pause()";

  test("is stopped at its timeout, with its output and files", async () => {
    const result = await runCode(message(fenced(`open("a", "w").close()\n${stubborn}`), fenced("print('next')")), {
      autogen_timeout: 1,
    });
    expect(result).toMatchObject({ exitCode: 124, output: "so far\nTimeout: the code ran past its limit of 1 s.\n" });
    expect(result.usage.blocks).toMatchObject([{ exit_code: 124, limit_hit: "timeout" }]);
    expect(Object.keys(result.files)).toEqual(["a"]);
  });

  test("is stopped at the request's total timeout", async () => {
    const result = await runCode(message(fenced("sleep 0.2", "sh"), fenced(stubborn)), { autogen_total_timeout: 1.5 });
    expect(result.usage.blocks).toMatchObject([{ exit_code: 0 }, { exit_code: 124, limit_hit: "total_timeout" }]);
  });

  test.for([
    ["import ctypes; ctypes.string_at(0)", 139, "SIGSEGV"],
    ["import os; os.abort()", 134, "SIGABRT"],
    ["import signal; signal.alarm(1); signal.pause()", 142, "SIGALRM"],
  ])("names the signal that killed %s", async ([code, exitCode, signal]) => {
    expect(await runCode(fenced(code))).toMatchObject({ exitCode, output: `Killed by ${signal}.\n` });
  });
});
