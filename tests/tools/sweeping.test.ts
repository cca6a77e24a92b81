import { execFileSync } from "node:child_process";
import { readdir } from "node:fs/promises";
import { zstdCompressSync } from "node:zlib";
import { randomHex } from "@toolyard/jobs";
import { objectKeys } from "@toolyard/store";
import { expect, onTestFinished, test } from "vitest";
import { EnvironmentCache } from "../../services/execution/src/environments/environment-cache.ts";
import { StoredObjects } from "../../services/registry/src/objects/stored-objects.ts";
import { connectToServers, temporaryFolder } from "../support/index.ts";

test("code cannot be stored again while any registry is still removing it", async () => {
  const servers = await connectToServers();
  const workspace = `test-${randomHex()}`;
  const database = servers.mongo.db(workspace);
  onTestFinished(() => database.dropDatabase().then(() => servers[Symbol.asyncDispose]()));
  const quick = new StoredObjects(database, servers.store);
  const put = () => quick.putBundle(workspace, Buffer.from("code"));
  const sweep = (objects) => objects.sweep(new Date(Date.now() + 1), async () => false);
  await put();

  const slow = new StoredObjects(database, {
    async remove(key) {
      await sweep(quick);
      await expect(put()).rejects.toMatchObject({ code: "unavailable" });
      await servers.store.remove(key);
    },
  });
  await sweep(slow);
  expect(await servers.objectKeys(`bundles/${workspace}/`)).toEqual([]);
  await put();
  expect(await servers.objectKeys(`bundles/${workspace}/`)).toHaveLength(1);
});

test("overlapping trims never remove an environment that has been fetched again and is in use", async () => {
  await using servers = await connectToServers();
  await using folder = await temporaryFolder();
  const archive = zstdCompressSync(execFileSync("tar", ["-c", "-C", import.meta.dirname, "varied-tools.txt"]));
  const settings = { TOOLYARD_CACHE: folder.path, TOOLYARD_ENVIRONMENT_CACHE_BYTES: 1 };
  using cache = await EnvironmentCache.open(settings, servers.store);
  const ids = [randomHex(), randomHex()];
  for (const id of ids) {
    await servers.store.put(objectKeys.environment(id), archive);
    using _used = await cache.lease(id);
  }
  const released = Promise.withResolvers();
  const slowTrim = cache.trim(() => released.promise);
  await cache.trim(async () => {});
  using lease = await cache.lease(ids[0]);
  released.resolve();
  await slowTrim;
  expect(await readdir(lease.folder)).toEqual(["varied-tools.txt"]);
});
