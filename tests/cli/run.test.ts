import { execFileSync } from "node:child_process";
import { open, readdir, symlink } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { expect, test } from "vitest";
import { ECHO_MS } from "../../apps/cli/src/lifecycle.ts";
import { serve } from "../network/servers.ts";
import { sharedStack, until } from "../support/index.ts";
import { newShell } from "./shell.ts";

test.concurrent("run takes inputs, saves files beside the user's, and exits as the code does", async (context) => {
  const shell = await newShell(context);
  await shell.write({
    "job.sh": "cat; mkdir deep; cp data.csv deep/copy.csv; echo new > report.txt; exit 3",
    "in/data.csv": "1,2",
    "out/report.txt": "mine",
  });
  const command = "run job.sh --file in/data.csv --output out --stdin -";
  expect(await shell.run(command, { stdin: "piped\n" })).toMatchObject({ code: 3, stdout: "piped\n" });
  expect((await readdir(shell.path("out"))).sort()).toEqual(["deep", "report-2.txt", "report.txt"]);
  expect([await shell.read("out/report.txt"), await shell.read("out/deep/copy.csv")]).toEqual(["mine", "1,2"]);
});

test.concurrent("even --force writes through no link in the output folder", async (context) => {
  const shell = await newShell(context);
  await shell.write({ "elsewhere/kept": "mine", "out/old": "mine" });
  await symlink("../elsewhere", shell.path("out/folder"));
  await symlink("../elsewhere/kept", shell.path("out/file"));
  const stdin = "mkdir folder; echo new | tee folder/kept file old";
  const { code, stderr } = await shell.run("run - --language sh --output out --force", { stdin });
  expect([code, stderr]).toEqual([125, expect.stringContaining("folder/kept")]);
  expect(await Promise.all(["elsewhere/kept", "out/file", "out/old"].map(shell.read))).toEqual([
    "mine",
    "new\n",
    "new\n",
  ]);
});

test.concurrent("files are saved whole, whenever Node collects garbage", async (context) => {
  const shell = await newShell(context);
  const env = { NODE_OPTIONS: "--expose-gc --import=data:text/javascript,setInterval(gc).unref()" };
  await shell.succeeds("run - --language sh --output out", { stdin: "echo whole | tee a b c", env });
  expect(await Promise.all(["out/a", "out/b", "out/c"].map(shell.read))).toEqual(Array(3).fill("whole\n"));
});

/** A shell whose download of a large file stops halfway, as on a stalled network. */
async function withStalledDownload(context, code: string, options: string[] = []) {
  const shell = await newShell(context);
  const { hostname, port } = new URL(sharedStack().urls.agent);
  const relay = await serve(
    createServer((client) => {
      const server = connect(Number(port), hostname).on("error", () => client.destroy());
      client.on("close", () => server.destroy()).pipe(server);
      server.on("data", (chunk) => server.bytesRead < 500_000 && client.write(chunk));
    }),
  );
  context.onTestFinished(() => relay[Symbol.dispose]());
  await shell.write({ "large.sh": `head -c 1000000 /dev/zero > large; ${code}`, "out/mine": "" });
  const container = (await shell.author.post("/v1/containers", { name: "box" })).body.id;
  const command = `run large.sh --container ${container} --output out --url http://127.0.0.1:${relay.port}`;
  const saved = () => readdir(shell.path("out"));
  return {
    ...shell.start([command, ...options].join(" ")),
    saved,
    isSaving: async () => (await saved()).length > 1,
  };
}

test.concurrent("Ctrl-C during a download leaves no part of the file", async (context) => {
  const { child, ended, saved, isSaving } = await withStalledDownload(context, "true", ["--json"]);
  await until(isSaving);
  child.kill("SIGINT");
  const { code, stdout, stderr } = await ended;
  expect([code, stderr]).toEqual([130, expect.stringContaining("Stopped saving")]);
  expect(JSON.parse(stdout).files).toMatchObject([{ name: "large", path: null }]);
  expect(await saved()).toEqual(["mine"]);
});

test.concurrent("the files of a container's cancelled job are saved until another Ctrl-C", async (context) => {
  const { child, written, ended, saved, isSaving } = await withStalledDownload(context, "echo made; sleep 100");
  await until(() => written.stdout.includes("made"));
  const firstAt = performance.now();
  child.kill("SIGINT");
  await until(isSaving);
  // Those within the first seconds count as echoes. The last may come as Node exits, and end it by the signal.
  await until(() => !child.kill("SIGINT"));
  expect(performance.now() - firstAt).toBeGreaterThan(ECHO_MS);
  expect((await ended).stderr).toContain("Stopped saving");
  expect(await saved()).toEqual(["mine"]);
});

test.concurrent.for([
  ["an upload", "--file job.py", "before the job was sent"],
  ["a cancellation", "--label any", "may still be running"],
])("Ctrl-C ends %s that the server does not answer, with a report", async ([, option, reason], context) => {
  const shell = await newShell(context);
  await shell.write({ "job.py": "pass" });
  using silent = await serve(createServer());
  const { child, ended } = shell.start(`run job.py --json ${option} --url http://127.0.0.1:${silent.port}`);
  await until(silent.connections);
  await until(() => !child.kill("SIGINT"), { timeoutMs: 20_000 });
  expect(JSON.parse((await ended).stdout).error.message).toContain(reason);
});

test.concurrent("Ctrl-C ends the wait for input from a named pipe", async (context) => {
  const shell = await newShell(context);
  execFileSync("mkfifo", [shell.path("input")]);
  const { child, ended } = shell.start("run input");
  // This returns once the command has opened the other end.
  await using _writer = await open(shell.path("input"), "w");
  child.kill("SIGINT");
  expect((await ended).stderr).toContain("before the job was sent");
});

test.concurrent("a closed pipe cancels the job, with the reason", async (context) => {
  const shell = await newShell(context);
  await shell.write({ "chatty.sh": "while echo more; do sleep 0.1; done" });
  const { child, ended } = shell.start("run chatty.sh");
  child.stdout.destroy();
  expect(await ended).toMatchObject({ code: 130, stderr: expect.stringContaining("nothing reads its output") });
});

test.concurrent("output streams, and Ctrl-C cancels the job", async (context) => {
  const shell = await newShell(context);
  await shell.write({ "slow.py": "import time\nprint('begun\\x1b[2J')\ntime.sleep(100)" });
  const { child, written, ended } = shell.start("run slow.py", { onTerminal: true });
  await until(() => written.stdout.includes("begun\\u001b[2J"));
  child.stdin.write("\x03");
  expect((await ended).code).toBe(130);
  await until(async () => (await shell.author.get("/v1/executions?status=cancelled")).body.data.length === 1);
});

test.concurrent("a timeout is 124, and Toolyard's own refusals are 125", async (context) => {
  const shell = await newShell(context);
  const [slow, unknown] = await Promise.all([
    shell.run("run - --timeout 0.2 --json", { stdin: "while True: pass" }),
    shell.run("run notes.json"),
  ]);
  expect([slow.code, JSON.parse(slow.stdout).status]).toEqual([124, "timed_out"]);
  expect(unknown).toMatchObject({ code: 125, stderr: expect.stringContaining("--language") });
});

test.concurrent("compiled code is kept in the cache, and run works without one", async (context) => {
  const shell = await newShell(context);
  await shell.write({ "answer.py": "print(6 * 7)" });
  for (const cache of ["cache", "cache", "answer.py/unwritable"]) {
    const ending = await shell.run("run answer.py", { env: { TOOLYARD_CACHE: shell.path(cache) } });
    expect(ending).toEqual({ code: 0, stdout: "42\n", stderr: "" });
  }
  const kept = await readdir(shell.path("cache/compiled"), { recursive: true, withFileTypes: true });
  expect(kept.some((entry) => entry.isFile())).toBe(true);
});
