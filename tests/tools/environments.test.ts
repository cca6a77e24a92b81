import { once } from "node:events";
import { readdir, symlink } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, test } from "vitest";
import { setUp } from "../../scripts/set-up/launch.js";
import {
  connectToServers,
  newAuthor,
  startStack,
  TOOLS,
  temporaryFolder,
  typedSource,
  until,
} from "../support/index.ts";

const versionOf = (module: string) =>
  typedSource({
    prelude: `import subprocess, ${module}`,
    body: `child = subprocess.getoutput("python -c 'import ${module}; print(${module}.__version__)'")\nreturn Output(value=[${module}.__version__, child])`,
  });

/** A cache with the default packages and no tool's. */
async function newCache() {
  const { TOOLYARD_CACHE } = await setUp();
  const cache = await temporaryFolder();
  for (const name of await readdir(TOOLYARD_CACHE)) {
    if (/^(python-packages|nats)/.test(name)) await symlink(join(TOOLYARD_CACHE, name), join(cache.path, name));
  }
  return cache;
}

test("pins are built once, beat the defaults, and run where the index cannot be reached", {
  timeout: 300_000,
}, async () => {
  await using home = await temporaryFolder();
  const common = { TOOLYARD_PRELOAD: "none", TOOLYARD_HOME: home.path };
  const tools = {
    "2.10.6": ["pydantic", "pydantic"],
    "2.11.7": ["pydantic", "Pydantic "],
    "5.10.0": ["ujson", "ujson"],
  };
  const expectEachSeesItsOwn = async (author) => {
    for (const version of [...Object.keys(tools), ...Object.keys(tools)]) {
      expect((await author.invoke(`v${version.replaceAll(".", "_")}`)).output.value).toEqual([version, version]);
    }
  };
  {
    await using cache = await newCache();
    await using stack = await startStack({ ...common, TOOLYARD_CACHE: cache.path });
    await using servers = await connectToServers(stack);
    const author = await newAuthor({ stack, workspace: "w" });
    for (const [version, [module, name]] of Object.entries(tools)) {
      await author.published(versionOf(module), {
        name: `v${version.replaceAll(".", "_")}`,
        dependencies: [`${name}==${version}`],
      });
    }
    await expectEachSeesItsOwn(author);
    expect((await author.get(`${TOOLS}/v2_10_6/versions/1`)).body.snapshot_json.lock).toContain(
      "pydantic-core==2.27.2",
    );

    for (const [pin, message] of [
      ["sklearn==0.0.post12", /^sklearn==0\.0\.post12 has no wheel.*could not be built.*deprecated/s],
      ["six==0.0.0", /^The pins could not be installed.*six==0\.0\.0/s],
    ]) {
      const { id } = await author.create(typedSource(), { dependencies: [pin] });
      expect(await author.post(`${TOOLS}/${id}/introspect`)).toMatchObject({
        status: 422,
        body: { detail: expect.stringMatching(message) },
      });
    }
    expect(await servers.objectKeys("environments/")).toHaveLength(3);
    expect(await readdir(join(cache.path, "builds"))).toEqual([]);
  }

  const asked = [];
  await using index = createServer((request, response) => {
    asked.push(request.url);
    response.writeHead(404, { connection: "close" }).end();
  }).listen(0, "127.0.0.1");
  await once(index, "listening");
  await using cache = await newCache();
  await using stack = await startStack({
    ...common,
    TOOLYARD_CACHE: cache.path,
    TOOLYARD_PYTHON_INDEX_URL: `http://user:password@127.0.0.1:${index.address().port}/simple`,
    TOOLYARD_ENVIRONMENT_CACHE_BYTES: "1000",
  });
  const author = await newAuthor({ stack, workspace: "w" });
  await expectEachSeesItsOwn(author);
  await author.built(versionOf("ujson"), { dependencies: ["ujson==5.10.0"] });
  expect(asked).toEqual([]);
  expect((await readdir(join(cache.path, "environments/1"))).length).toBeLessThan(3);

  const { body } = await author.post(
    `${TOOLS}/${(await author.create("", { dependencies: ["six==1.16.0"] })).id}/introspect`,
  );
  expect([asked.includes("/simple/six/"), JSON.stringify(body).includes("password")]).toEqual([true, false]);
});

test("a call past its time limit is stopped, and stored code goes only when nothing refers to it", async () => {
  await using home = await temporaryFolder();
  const settings = { TOOLYARD_PRELOAD: "none", TOOLYARD_HOME: home.path, TOOLYARD_TOOL_TIMEOUT_SECONDS: "2" };
  const sources = [1, 2, 3, 4, 5, 6].map((n) => typedSource({ body: `return Output(value=${n})` }));
  const sleeper = typedSource({ body: 'import time; print("waiting"); time.sleep(60)' });
  {
    await using stack = await startStack(settings);
    await using servers = await connectToServers(stack);
    const author = await newAuthor({ stack, workspace: "w" });
    const { id } = await author.published(sources[0], { name: "kept" });
    await author.patch(`${TOOLS}/${id}`, { code_src: sources[1] });
    await author.release(id);
    await author.patch(`${TOOLS}/${id}`, { code_src: sleeper });
    expect(await author.test((await author.build(id)).id)).toMatchObject({
      status: "timed_out",
      output: null,
      logs: "waiting\n",
    });
    await author.patch(`${TOOLS}/${id}`, { code_src: sources[2] });
    for (const [name, source] of [
      ["recent", sources[3]],
      ["old", sources[4]],
      ["twin", sources[0]],
    ]) {
      await author.delete(`${TOOLS}/${(await author.published(source, { name })).id}`);
    }
    const longAgo = new Date(Date.now() - 31 * 86_400_000);
    await servers.database
      .collection("tools")
      .updateMany({ name: { $in: ["old", "twin"] } }, { $set: { deleted_at: longAgo } });
    await servers.database.collection("objects").updateMany({}, { $set: { used_at: longAgo } });
  }
  await using stack = await startStack(settings);
  await using servers = await connectToServers(stack);
  await until(() => stack.logs().includes("removed what had expired"));
  const kept = await Promise.all(
    (await servers.objectKeys("bundles/")).map(async (key) => String(await servers.readObject(key))),
  );
  expect(kept.sort()).toEqual(sources.slice(0, 4));
});
