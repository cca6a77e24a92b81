import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { JOBS_STREAM } from "@toolyard/jobs";
import { expect, test } from "vitest";
import { api, connectToServers, startStack, temporaryFolder, until } from "../support/index.ts";
import { SETTINGS, toolyard } from "./fixture.ts";

const FIXTURES = join(import.meta.dirname, "queued-fixtures");

test.for(readdirSync(FIXTURES))(
  "a data folder of version %s runs its queued jobs, one with a pinned tool",
  async (version) => {
    const { key, ends } = JSON.parse(readFileSync(join(FIXTURES, version, "contents.json"), "utf8"));
    await using home = await temporaryFolder();
    await toolyard("restore", join(FIXTURES, version, "backup.tar.gz"), home.path);
    const startedAt = Date.now();
    await using stack = await startStack({ ...SETTINGS, TOOLYARD_HOME: home.path });
    const http = api(key, stack.urls.agent);

    for (const [id, end] of Object.entries(ends)) {
      const { body } = await http.get(`/v1/executions/${id}?wait=30`);
      expect(body).toMatchObject(end);
      expect(Date.parse(body.finished_at) > startedAt, id).toBe(end.status !== "cancelled");
    }
    await using servers = await connectToServers(stack);
    await until(async () => (await servers.bus.manager.streams.info(JOBS_STREAM)).state.messages === 0);
    expect(stack.logs()).not.toMatch(/"level":"error"|NATS had lost/);
  },
);
