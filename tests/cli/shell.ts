import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { expect, type TestContext } from "vitest";
import { ROOT } from "../../scripts/set-up/launch.js";
import { newAuthor, type Settings, sharedStack, temporaryFolder } from "../support/index.ts";

const COMMAND = [process.execPath, join(ROOT, "scripts/toolyard.js")];

interface Options {
  env?: Settings;
  stdin?: string;
  /** Runs the command on a terminal, whose screen is then `stdout`. */
  onTerminal?: boolean;
}

/** A user with an empty folder and, unless `keyOptions` say otherwise, a workspace of their own. */
export async function newShell({ onTestFinished }: Pick<TestContext, "onTestFinished">, keyOptions = {}) {
  const [folder, author] = await Promise.all([temporaryFolder(), newAuthor(keyOptions)]);
  onTestFinished(() => folder.remove());
  const { PATH, HOME, TOOLYARD_CACHE } = process.env;
  const own = { TOOLYARD_URL: sharedStack().urls.agent, TOOLYARD_KEY: author.key, TOOLYARD_HOME: folder.path };

  function start(args: string | string[], { env, onTerminal }: Options = {}) {
    const words = [...COMMAND, ...(Array.isArray(args) ? args : args.split(" "))];
    const [program, ...rest] = onTerminal ? ["script", "-qec", `'${words.join("' '")}'`, "/dev/null"] : words;
    const child = spawn(program, rest, { cwd: folder.path, env: { PATH, HOME, TOOLYARD_CACHE, ...own, ...env } });
    onTestFinished(() => void child.kill());
    const written = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"] as const) {
      child[name].setEncoding("utf8").on("data", (text) => {
        written[name] += text;
      });
    }
    return { child, written, ended: once(child, "close").then(([code]) => ({ code, ...written })) };
  }

  function run(args: string | string[], options: Options = {}) {
    const { child, ended } = start(args, options);
    child.stdin.end(options.stdin);
    return ended;
  }

  /** Gives stdout. */
  async function succeeds(args: string | string[], options?: Options) {
    const { code, stdout, stderr } = await run(args, options);
    expect(code, stdout + stderr).toBe(0);
    return stdout;
  }

  const path = (name: string) => join(folder.path, name);
  return {
    author,
    path,
    start,
    run,
    succeeds,
    json: async (args: string, options?: Options) => JSON.parse(await succeeds(`${args} --json`, options)),
    /** Gives stderr. */
    async fails(args: string | string[], options?: Options) {
      const { code, stdout, stderr } = await run(args, options);
      expect(code, stdout + stderr).toBeGreaterThan(0);
      return stderr;
    },
    read: (name: string) => readFile(path(name), "utf8"),
    async write(files: Record<string, string | Uint8Array>) {
      for (const [name, content] of Object.entries(files)) {
        await mkdir(dirname(path(name)), { recursive: true });
        await writeFile(path(name), content);
      }
    },
  };
}
