import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import { connectToServers } from "../support/index.ts";

test("removing a prefix goes past S3's page of 1,000 objects", async () => {
  await using servers = await connectToServers();
  const prefix = `${randomUUID()}/`;
  for (let batch = 0; batch < 21; batch++)
    await Promise.all(Array.from({ length: 50 }, () => servers.store.put(prefix + randomUUID(), Buffer.alloc(1))));
  expect(await servers.objectKeys(prefix)).toHaveLength(1050);
  await servers.store.removeUnder(prefix);
  expect(await servers.objectKeys(prefix)).toEqual([]);
});

test("an object that S3 refuses to remove is an error, though the answer is a 200", async () => {
  await using servers = await connectToServers();
  await expect(servers.store.removeAll(["fine", "not/../a-name"])).rejects.toThrow("did not remove 1 of");
});
