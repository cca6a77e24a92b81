import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { copyFile, mkdir, readdir, readFile, rename, stat, symlink, truncate, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import {
  api,
  download,
  newAuthor,
  sharedStack,
  spawnToolyard,
  startStack,
  TOOLS,
  TOOLYARD,
  temporaryFolder,
  typedSource,
  until,
  upload,
} from "../support/index.ts";

const QUICK = { TOOLYARD_PRELOAD: "none" };

async function toolyard(command: string, file: string, home: string) {
  const run = await spawnToolyard([...TOOLYARD, command, file], { TOOLYARD_HOME: home });
  return { exit: await run.exited, said: run.stdout() + run.logs() };
}

const refused = (reason: RegExp) => ({ exit: 1, said: expect.stringMatching(reason) });

/** A small data folder that no server has run on, with places for its backup and for a restored copy. */
async function smallFolder() {
  const root = await temporaryFolder();
  const [home, copy, file] = ["home", "copy", "backup.tar.gz"].map((name) => join(root.path, name));
  await mkdir(join(home, "minio"), { recursive: true });
  await writeFile(join(home, "passwords.env"), "MINIO='x'\n");
  await writeFile(join(home, "minio/object"), randomBytes(200_000));
  return { ...root, home, copy, file };
}

test("keys, files, tools and secrets come back from a backup", async () => {
  await using root = await temporaryFolder();
  const [home, copy, file] = ["home", "copy", "backup.tar.gz"].map((name) => join(root.path, name));
  const content = randomBytes(300_000);
  await using first = await startStack({ ...QUICK, TOOLYARD_HOME: home });
  const author = await newAuthor({ stack: first });
  const fileId = await upload("data.bin", content, { stack: first, key: author.key });
  await author.addSecret("TOKEN", "a-secret-value");
  const source = typedSource({ prelude: "import os", body: 'return Output(value=os.environ["TOKEN"].upper())' });
  const tool = await author.published(source, { declared_secrets: ["TOKEN"] });
  await first.stop();

  expect(await toolyard("backup", file, home)).toMatchObject({ exit: 0 });
  expect((await stat(file)).mode & 0o777).toBe(0o600);
  expect(await toolyard("restore", file, copy)).toEqual({
    exit: 0,
    said: expect.stringContaining(`put the master key back in ${join(copy, "master-key")}`),
  });
  const restored = await readdir(copy);
  expect((await readdir(home)).filter((name) => !restored.includes(name))).toEqual(["logs", "master-key"]);
  expect((await stat(join(copy, "passwords.env"))).mode & 0o777).toBe(0o600);

  await copyFile(join(home, "master-key"), join(copy, "master-key"));
  await using second = await startStack({ ...QUICK, TOOLYARD_HOME: copy });
  expect(second.adminKey).toBe(first.adminKey);
  expect((await download(fileId, { stack: second, key: author.key })).equals(content)).toBe(true);
  const call = await api(author.key, second.urls.agent).post(`${TOOLS}/${tool.id}/invoke`, { arguments: {} });
  expect(call.body.output).toEqual({ value: "A-SECRET-VALUE" });
}, 120_000);

test("neither command touches a folder that Toolyard is running on", async () => {
  await using root = await temporaryFolder();
  for (const command of ["backup", "restore"]) {
    const answer = await toolyard(command, join(root.path, "backup.tar.gz"), sharedStack().home);
    expect(answer).toEqual(refused(/running on .* Stop it first/));
  }
  expect(await readdir(root.path)).toEqual([]);
});

test("a backup that is refused or fails leaves no file, and replaces none", async () => {
  await using place = await smallFolder();
  const { home, copy, file, path } = place;
  expect(await toolyard("backup", file, copy)).toEqual(refused(/holds no data/));
  expect(await toolyard("backup", join(home, "b.tar.gz"), home)).toEqual(refused(/inside the data folder/));
  await writeFile(join(path, "older"), "kept");
  expect(await toolyard("backup", join(path, "older"), home)).toEqual(refused(/already exists/));
  await symlink(join(path, "unmounted"), join(home, "mongodb"));
  expect(await toolyard("backup", file, home)).toEqual(refused(/Cannot back up .*mongodb/));
  expect(await readdir(path)).toEqual(["home", "older"]);
  expect(await readFile(join(path, "older"), "utf8")).toBe("kept");
});

test("an interrupted backup leaves nothing", async () => {
  await using place = await smallFolder();
  await truncate(join(place.home, "minio/object"), 50 * 1024 ** 3);
  await using run = await spawnToolyard([...TOOLYARD, "backup", place.file], { TOOLYARD_HOME: place.home });
  await until(async () => (await readdir(place.path)).length > 1);
  expect(existsSync(place.file)).toBe(false);
  expect(await run.stop("SIGINT")).toBe(1);
  expect(await readdir(place.path)).toEqual(["home"]);
});

test("a backup follows a link to another disk, and names the servers that it lacks", async () => {
  await using place = await smallFolder();
  await mkdir(join(place.path, "disk"));
  await writeFile(join(place.path, "disk/data"), "kept");
  await symlink(join(place.path, "disk"), join(place.home, "mongodb"));
  const { said } = await toolyard("backup", place.file, place.home);
  expect(said.match(/\w+(?= keeps no data)/g)).toEqual(["NATS"]);
  await writeFile(join(place.path, "disk/data"), "changed");
  await toolyard("restore", place.file, place.copy);
  expect(await readFile(join(place.copy, "mongodb/data"), "utf8")).toBe("kept");
});

test("a restore refuses a folder in use and a bad archive, and harms nothing", async () => {
  await using place = await smallFolder();
  const { home, copy, file, path } = place;
  await toolyard("backup", file, home);
  await writeFile(join(home, "passwords.env"), "newer");
  expect(await toolyard("restore", file, home)).toEqual(refused(/is not empty/));
  expect(await readFile(join(home, "passwords.env"), "utf8")).toBe("newer");

  const whole = await readFile(file);
  const bad = join(path, "bad");
  expect(await toolyard("restore", bad, copy)).toEqual(refused(/no such file/));
  for (const [content, reason] of [
    [whole.subarray(0, 100_000), /damaged/],
    [whole.subarray(0, -1), /damaged/],
    [whole.with(100_000, whole[100_000] ^ 1), /damaged/],
    ["", /damaged/],
    [execFileSync("tar", ["-cz", "-C", home, "minio"]), /not a backup/],
  ] as const) {
    await writeFile(bad, content);
    expect(await toolyard("restore", bad, copy)).toEqual(refused(reason));
    expect(await readdir(copy)).toEqual([]);
  }
  expect(await toolyard("restore", file, copy)).toMatchObject({ exit: 0 });
});

test("a restore that was killed while it moved its folders is finished by the next command", async () => {
  await using small = await smallFolder();
  await mkdir(join(small.home, ".restored"));
  await rename(join(small.home, "minio"), join(small.home, ".restored/minio"));
  expect((await toolyard("backup", small.file, small.home)).exit).toBe(0);
  expect((await readdir(small.home, { recursive: true })).sort()).toEqual(["minio", "minio/object", "passwords.env"]);
});
