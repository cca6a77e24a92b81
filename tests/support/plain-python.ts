import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { text } from "node:stream/consumers";
import { folderSettings, prepareDefaultEnvironment } from "@toolyard/execution";
import { WORKING_FOLDER } from "@toolyard/jobs";
import { createLogger } from "@toolyard/logging";
import { SANDBOX_VARIABLES } from "@toolyard/sandbox";
import { parseSettings } from "@toolyard/settings";
import { setUp } from "../../scripts/set-up/launch.js";
import { temporaryFolder } from "./stack.ts";

/** The sandbox's own Python and packages, for a process outside any sandbox. */
export async function plainPython() {
  const folders = parseSettings(folderSettings, await setUp());
  const packages = await prepareDefaultEnvironment(folders, createLogger("silent"));
  const program = join(folders.TOOLYARD_RUNTIME, "bin/python3");
  // It names a file that only a sandbox has.
  const { NODE_OPTIONS: _, ...variables } = SANDBOX_VARIABLES;
  return { program, env: { ...variables, PATH: `${dirname(program)}:/usr/bin:/bin`, PYTHONPATH: packages } };
}

/** Runs `python main.py` among the given files. Paths in the output are rewritten as the sandbox would show them. */
export async function runPlainly(sources: Record<string, string>, stdin = "") {
  const { program, env } = await plainPython();
  await using folder = await temporaryFolder();
  await using home = await temporaryFolder();
  for (const [name, source] of Object.entries(sources)) {
    await mkdir(dirname(join(folder.path, name)), { recursive: true });
    await writeFile(join(folder.path, name), source);
  }
  // Real pipes, as a shell gives; Node's are sockets, which /dev/stdout cannot open.
  const child = spawn("bash", ["-c", 'set -o pipefail; "$0" main.py 2>&1 | cat', program], {
    cwd: folder.path,
    env: { ...env, HOME: home.path },
    stdio: ["pipe", "pipe", "ignore"],
  });
  // The program may end without reading it.
  child.stdin.on("error", () => {}).end(stdin);
  const [printed, [exitCode]] = await Promise.all([text(child.stdout), once(child, "close")]);
  const entries = await readdir(folder.path, { recursive: true, withFileTypes: true });
  const paths = entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
  const asInSandbox = (content: string) =>
    content
      .replaceAll(folder.path, WORKING_FOLDER)
      .replaceAll(env.PYTHONPATH, "/opt/runtime/lib/python3.13/site-packages")
      .replaceAll(dirname(dirname(program)), "/opt/runtime");
  const files = paths.map(async (path) => [relative(folder.path, path), asInSandbox(await readFile(path, "latin1"))]);
  return { output: asInSandbox(printed), exitCode, files: Object.fromEntries(await Promise.all(files)) };
}
