import { execFile } from "node:child_process";
import { globSync } from "node:fs";
import { appendFile, cp, mkdir, readdir, readFile, readlink, stat, symlink, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { promisify } from "node:util";
import { beforeAll, describe, expect, test } from "vitest";
import { ROOT } from "../scripts/set-up/launch.js";
import { ensureSource } from "../scripts/set-up/source.js";
import { fenced, runCode, spawnToolyard, startStack, temporaryFolder } from "./support/index.ts";

const run = promisify(execFile);

/** Stands in for `npm ci`, which takes too long. The workspaces' links are relative, so they lead into the copy. */
async function borrowPackages(copy: string) {
  const workspaces = "node_modules/@toolyard";
  await cp(join(ROOT, workspaces), join(copy, workspaces), { recursive: true, verbatimSymlinks: true });
  const patterns = ["node_modules/{*,.package-lock.json}", "{apps,libs,services}/*/node_modules"];
  for (const path of globSync(patterns, { cwd: ROOT })) {
    if (path !== workspaces) await symlink(join(ROOT, path), join(copy, path));
  }
}

test("a clone runs where it is, and its lock file is the one that gets packed", async () => {
  expect(await ensureSource(ROOT, "unused")).toBe(ROOT);
  expect(await readlink(join(ROOT, "package-lock.json"))).toBe("packed-lock.json");
});

describe("the package that npm packs", () => {
  let installed: string;
  let command: string[];

  beforeAll(async () => {
    const folder = await temporaryFolder();
    const { stdout } = await run("npm", ["pack", "--silent", "--pack-destination", folder.path], { cwd: ROOT });
    await run("npm", ["install", "--offline", "--prefix", folder.path, join(folder.path, stdout.trim())]);
    installed = join(folder.path, "node_modules/toolyard");
    command = [join(folder.path, "node_modules/.bin/toolyard")];
    return () => folder.remove();
  });

  test("holds no tests and nothing that was installed or generated", async () => {
    const paths = await readdir(installed, { recursive: true });
    expect(paths).toContain("apps/console/index.html");
    expect(paths.filter((path) => /\.test\.ts$|node_modules|generated|__pycache__|^tests/.test(path))).toEqual([]);
  });

  test("runs a job from its copy in the cache, for its own client", async () => {
    await using cache = await temporaryFolder();
    const copy = await ensureSource(installed, cache.path);
    await borrowPackages(copy);
    await using stack = await startStack({}, ["node", join(copy, "apps/cli/src/main.ts"), "up"]);
    expect((await runCode(fenced("print(6 * 7)"), { stack })).output).toBe("42\n");

    const program = join(cache.path, "answer.py");
    await writeFile(program, "print(6 * 7)");
    const settings = { TOOLYARD_CACHE: cache.path, TOOLYARD_URL: stack.urls.agent, TOOLYARD_KEY: stack.adminKey };
    await using client = await spawnToolyard([...command, "run", program], settings);
    expect(await client.exited, client.logs()).toBe(0);
    expect(client.stdout()).toBe("42\n");
  });

  test("says what to do when the cache cannot be written", async () => {
    await using refused = await spawnToolyard([...command, "up"], { TOOLYARD_CACHE: import.meta.filename });
    expect(await refused.exited).toBe(1);
    expect(refused.logs()).toMatch(/^toolyard: Cannot write to the cache .*Set TOOLYARD_CACHE.*\n$/);
  });
});

test("an installed package is copied once for each content, whatever an interrupted copy left", async () => {
  await using folder = await temporaryFolder();
  const [installed, cache] = [join(folder.path, "node_modules/toolyard"), join(folder.path, "cache")];
  await mkdir(installed, { recursive: true });
  await writeFile(join(installed, "program"), "", { mode: 0o555 });
  await writeFile(join(installed, "packed-lock.json"), "{}");

  const [first, second] = await Promise.all([ensureSource(installed, cache), ensureSource(installed, cache)]);
  expect(second).toBe(first);
  expect(await readFile(join(first, "package-lock.json"), "utf8")).toBe("{}");
  expect((await stat(join(first, "program"))).mode & 0o700).toBe(0o700);

  const leftOver = join(folder.path, "interrupted", `${basename(first)}.draft`, "part");
  await mkdir(leftOver, { recursive: true });
  const again = await ensureSource(installed, dirname(dirname(leftOver)));
  expect((await readdir(again)).sort()).toEqual(["package-lock.json", "program"]);

  await appendFile(join(installed, "packed-lock.json"), "\n");
  expect(await ensureSource(installed, cache)).not.toBe(first);
});
