import { randomHex } from "@toolyard/jobs";
import { expect, onTestFinished, test } from "vitest";
import { StoredObjects } from "../../services/registry/src/objects/stored-objects.ts";
import { connectToServers } from "../support/index.ts";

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
