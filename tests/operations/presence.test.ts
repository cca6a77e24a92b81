import { Presence } from "@toolyard/jobs";
import { expect, test, vi } from "vitest";
import { connectToServers, until } from "../support/index.ts";

test("a service that has stalled does not take its executors for dead", async () => {
  await using servers = await connectToServers();
  using presence = new Presence(servers.bus);
  await until(() => presence.list("default").length > 0);
  using _aMinuteLater = vi.spyOn(performance, "now").mockReturnValue(performance.now() + 60_000);
  expect(presence.list("default")).not.toEqual([]);
});
