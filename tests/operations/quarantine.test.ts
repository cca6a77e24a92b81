import { subjects } from "@toolyard/jobs";
import { expect, test } from "vitest";
import { api, connectToServers, FLEET_KEY, startFleet, until } from "../support/index.ts";

test("a job that kills each executor is ended, and those that died beside it finish", {
  timeout: 180_000,
}, async () => {
  await using fleet = await startFleet({ executors: 1, gateways: 1 });
  await using servers = await connectToServers(fleet);
  const http = api(FLEET_KEY, fleet.urls[0]);
  const [executor] = fleet.executors;
  const starts = { killer: 0, neighbour: 0 };
  let restarting = Promise.resolve<unknown>(undefined);
  servers.bus.connection.subscribe(subjects.event("default", "*", "started"), {
    callback(_, message) {
      const { id } = message.json();
      starts[id]++;
      // No job is known that really does this, so the test acts for it.
      if (id === "killer") restarting = executor.stop("SIGKILL").then(() => executor.start());
    },
  });
  await servers.bus.connection.flush();
  const send = (id: string, code: string) => http.post("/v1/executions", { id, blocks: [{ language: "sh", code }] });
  await send("neighbour", "sleep 2; echo done");
  await until(() => starts.neighbour);
  await send("killer", "sleep 60");

  const [killer, neighbour] = await Promise.all(
    ["killer", "neighbour"].map((id) => until(() => servers.results.find("default", id), { timeoutMs: 150_000 })),
  );
  await restarting;
  expect(killer).toMatchObject({ status: "lost", error: { message: expect.stringContaining("died three times") } });
  expect(neighbour).toMatchObject({ status: "succeeded", transcript: { output: "done\n" } });
  expect(starts.killer).toBe(3);
  expect(starts.neighbour).toBeLessThanOrEqual(3);
});
