import { once } from "node:events";
import { mkdir, readdir, readFile, stat, symlink, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { join } from "node:path";
import { connect } from "@nats-io/transport-node";
import { freePort } from "@toolyard/cli";
import { connectToRegistry } from "@toolyard/rpc";
import { MongoClient } from "mongodb";
import { describe, expect, test } from "vitest";
import { findProgram } from "../scripts/set-up/programs.js";
import {
  api,
  descendants,
  FREE_PORTS,
  fenced,
  newKey,
  runCode,
  sharedStack,
  spawnToolyard,
  startStack,
  stillRunning,
  TOOLYARD,
  temporaryFolder,
  until,
} from "./support/index.ts";

const SERVERS = ["minio", "mongod", "nats-server"];
const LAUNCHER = [process.execPath, "scripts/toolyard.js"];

const serversOf = ({ pid }) => descendants(pid).filter(({ name }) => SERVERS.includes(name));

async function expectWorking(stack, key = stack.adminKey) {
  const { output, files } = await runCode(fenced("print(6 * 7); open('a.txt', 'w').write('kept')"), { stack, key });
  expect(output).toBe("42\n");
  return files["a.txt"];
}

/** Runs a start that must be refused, and returns its one line. */
async function refusal(settings, command = [...TOOLYARD, "up"]) {
  await using home = await temporaryFolder();
  const quiet = { ...FREE_PORTS, TOOLYARD_HOME: home.path, TOOLYARD_LOG_LEVEL: "warn" };
  await using started = await spawnToolyard(command, { ...quiet, ...settings });
  expect(await started.exited).toBe(1);
  expect(started.stdout()).toBe("");
  expect(started.logs()).toMatch(/^toolyard: .*\n$/);
  return started.logs();
}

describe("credentials", () => {
  const { settings, home, pid, adminKey } = sharedStack();

  test("NATS refuses a client without the password", async () => {
    const servers = settings.TOOLYARD_NATS_URL;
    await expect(connect({ servers })).rejects.toThrow(/authorization/i);
    await expect(connect({ servers, user: settings.TOOLYARD_NATS_USER, pass: "no" })).rejects.toThrow(/authorization/i);
  });

  test("MongoDB refuses a client without the password", async () => {
    await using client = new MongoClient(`mongodb://${new URL(settings.TOOLYARD_MONGO_URL).host}`);
    await expect(client.db("toolyard").collections()).rejects.toThrow(/requires authentication/);
  });

  test("MinIO refuses a client without the password", async () => {
    expect((await fetch(`${settings.TOOLYARD_S3_URL}/toolyard`)).status).toBe(403);
  });

  test("the registry refuses a client without the service token", async () => {
    using stranger = connectToRegistry(settings, "not-the-service-token");
    await expect(stranger.files.GetFiles({})).rejects.toThrow(/service token .* is wrong/);
  });

  test("no password is on a command line", () => {
    const commandLines = descendants(pid).map(({ commandLine }) => commandLine);
    expect(serversOf({ pid })).toHaveLength(SERVERS.length);
    for (const password of [
      adminKey,
      settings.TOOLYARD_NATS_PASSWORD,
      settings.TOOLYARD_S3_SECRET_KEY,
      settings.TOOLYARD_GATEWAY_TOKEN,
      new URL(settings.TOOLYARD_MONGO_URL).password,
    ]) {
      expect(commandLines.join("\n")).not.toContain(password);
    }
  });

  test("only the owner can read the data folder", async () => {
    for (const name of [".", ...(await readdir(home))]) {
      expect((await stat(join(home, name))).mode & 0o077, name).toBe(0);
    }
  });
});

describe("stopping and starting", () => {
  test("Ctrl-C on npm start leaves nothing running, and the next start has the same keys and files", async () => {
    await using folder = await temporaryFolder();
    const settings = { TOOLYARD_HOME: join(folder.path, "my données") };
    await using first = await startStack(settings, ["npm", "start"]);
    expect(first.stdout()).toContain(first.adminKey);
    const { key } = await newKey({ stack: first });
    const fileId = await expectWorking(first, key);

    const processes = descendants(first.pid);
    process.kill(-first.pid, "SIGINT");
    expect(await first.exited).toBe(0);
    expect(stillRunning(processes)).toEqual([]);
    expect(first.logs()).not.toMatch(/"level":"(warn|error)"/);

    await using second = await startStack(settings);
    expect(second.adminKey).toBe(first.adminKey);
    expect(second.stdout() + second.logs()).not.toContain(first.adminKey);
    expect((await api(key, second.urls.tool).get(`/v1/files/${fileId}/content`)).body).toBe("kept");
  });

  test("a signal during the start stops what has started", async () => {
    await using home = await temporaryFolder();
    await using starting = await spawnToolyard([...TOOLYARD, "up"], { ...FREE_PORTS, TOOLYARD_HOME: home.path });
    await until(() => serversOf(starting).length > 0);
    const processes = descendants(starting.pid);
    expect(await starting.stop()).toBe(0);
    expect(stillRunning(processes)).toEqual([]);
  });

  test.each([
    ["the command", TOOLYARD],
    ["its launcher", LAUNCHER],
  ])("nothing survives SIGKILL of %s", async (_name, command) => {
    await using stack = await startStack({}, [...command, "up"]);
    const processes = descendants(stack.pid);
    expect(serversOf(stack)).toHaveLength(SERVERS.length);
    process.kill(stack.pid, "SIGKILL");
    await until(() => stillRunning(processes).length === 0);
  });

  test("servers that die are reported and come back where they were", async () => {
    await using stack = await startStack();
    for (const { pid } of serversOf(stack)) process.kill(pid, "SIGKILL");
    await until(() => stack.logs().match(/is running again/g)?.length === SERVERS.length);
    expect(stack.logs()).toContain("mongodb is down");
    await until(async () => (await fetch(`${stack.urls.tool}/health`)).ok);
    await expectWorking(stack, (await newKey({ stack })).key);
  });

  test("a server whose URL is set is not started", async () => {
    const { TOOLYARD_MONGO_URL } = sharedStack().settings;
    await using stack = await startStack({ TOOLYARD_MONGO_URL, TOOLYARD_MONGO_DATABASE: "start-up-test" });
    const started = serversOf(stack).map(({ name }) => name);
    expect(started.sort()).toEqual(["minio", "nats-server"]);
    await expectWorking(stack, (await newKey({ stack })).key);
  });

  test("`serve` runs one service from the settings that `up` leaves", async () => {
    const shared = sharedStack();
    const settings = { ...shared.settings, ...FREE_PORTS, H2OGPT_AGENT_TOOL_SERVER_PORT: String(await freePort()) };
    await using gateway = await spawnToolyard([...TOOLYARD, "serve", "gateway"], settings);
    await gateway.ready();
    const tool = `http://127.0.0.1:${settings.H2OGPT_AGENT_TOOL_SERVER_PORT}`;
    await until(async () => (await fetch(`${tool}/health`)).ok);
    await expectWorking({ ...shared, urls: { tool } });
    expect(await gateway.stop()).toBe(0);
  });
});

describe("a start that cannot work says why", () => {
  test("a second start on the same data folder", async () => {
    const shared = sharedStack();
    const connections = () => readFile(join(shared.home, "connections.env"), "utf8");
    const before = await connections();
    expect(await refusal({ TOOLYARD_HOME: `${shared.home}/.` })).toMatch(/already running.*TOOLYARD_HOME/);
    expect(await connections()).toBe(before);
    await expectWorking(shared);
  });

  test("a taken port", async () => {
    await using other = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
    await once(other, "listening");
    const port = String(other.address().port);
    const message = await refusal({ H2OGPT_AGENT_TOOL_SERVER_PORT: port });
    expect(message).toContain(port);
    expect(message).toContain("H2OGPT_AGENT_TOOL_SERVER_PORT");
    expect(await refusal({ TOOLYARD_REGISTRY_LISTEN: `127.0.0.1:${port}` })).toContain("TOOLYARD_REGISTRY_LISTEN");
    expect(await refusal({ TOOLYARD_NATS_PORT: port })).toMatch(/is taken.*TOOLYARD_NATS_PORT/);
  });

  test.each([
    ["TOOLYARD_LOG_LEVEL", "loud"],
    ["TOOLYARD_AGENT_PORT", "70000"],
    ["TOOLYARD_MAX_BLOCKS", "many"],
    ["TOOLYARD_HOME", import.meta.filename],
  ])("a bad %s", async (name, value) => {
    expect(await refusal({ [name]: value })).toContain(name);
  });

  test("`serve` without its settings", async () => {
    expect(await refusal({}, [...TOOLYARD, "serve", "registry"])).toContain("TOOLYARD_MONGO_URL: must be set");
  });

  test("an empty cache and no micromamba", async () => {
    await using folder = await temporaryFolder();
    const bin = join(folder.path, "bin");
    await mkdir(bin);
    await symlink(findProgram("setpriv"), join(bin, "setpriv"));
    const bare = { PATH: bin, TOOLYARD_CACHE: folder.path, MAMBA_EXE: join(bin, "removed"), CONDA_EXE: undefined };
    expect(await refusal(bare, [...LAUNCHER, "up"])).toMatch(/micromamba.*Install/);
  });

  test("an interrupted first download, which the next start does not take for a whole one", async () => {
    await using folder = await temporaryFolder();
    // Like the real one, it answers Ctrl-C with the exit code 0.
    const slowDownload = `#!/bin/sh
      trap 'kill $!; exit 0' INT
      tail -f /dev/null &
      mkdir "$5" && touch "$5/part" && echo downloading && wait`;
    await writeFile(join(folder.path, "micromamba"), slowDownload, { mode: 0o755 });
    const settings = { PATH: `${folder.path}:${process.env.PATH}`, TOOLYARD_CACHE: join(folder.path, "cache") };
    for (const attempt of ["first", "second"]) {
      await using starting = await spawnToolyard([...LAUNCHER, "up"], settings);
      await until(() => /downloading|toolyard: /.test(starting.logs()));
      expect(await starting.stop("SIGINT"), attempt).toBe(1);
      expect(starting.logs(), attempt).toMatch(
        /downloading\nStopping...\ntoolyard: .* was interrupted.*run this again/,
      );
    }
  });
});
