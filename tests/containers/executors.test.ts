import { statSync } from "node:fs";
import { subjects } from "@toolyard/jobs";
import { objectKeys } from "@toolyard/store";
import { afterAll, beforeAll, expect, test } from "vitest";
import { api, connectToServers, descendants, FLEET_KEY, fileForm, startFleet, TOOLS, until } from "../support/index.ts";

let fleet: Awaited<ReturnType<typeof startFleet>>;
const through = (gateway: number) => api(FLEET_KEY, fleet.urls[gateway % 2]);
const create = async () => through(0).post("/v1/containers", { name: "test" });
const run = async (container: string, code: string, language = "python", gateway = 0) =>
  (await through(gateway).post("/v1/executions?wait=50", { container, blocks: [{ language, code }] })).body;

beforeAll(async () => {
  fleet = await startFleet({ executors: 1, settings: { TOOLYARD_MAX_CONTAINERS: "2" } });
});
afterAll(() => fleet[Symbol.asyncDispose]());

test("requests reach the holder one at a time; after a kill and a drain the files come back", {
  timeout: 120_000,
}, async () => {
  const { id } = (await create()).body;
  await run(id, "import time\ncount = 0");
  const second = await fleet.add("execution");
  const step = "seen = count\ntime.sleep(0.01)\ncount = seen + 1\nprint(count)";
  const counted = await Promise.all(Array.from({ length: 40 }, (_, index) => run(id, step, "python", index)));
  expect(counted.map(({ output }) => Number(output)).sort((a, b) => a - b)).toEqual(
    counted.map((_, index) => index + 1),
  );

  const make =
    "mkdir -p a/empty; head -c 20000000 /dev/urandom > a/big; echo 'echo hi' > run; chmod +x run; ln -s a/big link; touch gone";
  await run(id, make, "sh");
  const look = "find . | sort; sha256sum link; ./run";
  const { output: before } = await run(id, `rm gone; ${look}`, "sh");
  const note = "The container's Python variables were lost. Its files are kept.\n";

  await fleet.executors[0].stop("SIGKILL");
  expect(await run(id, look, "sh")).toMatchObject({
    output: note + before,
    files: [],
    container: { variables_lost: true },
  });
  expect(await run(id, "print('count' in dir())")).toMatchObject({
    output: "False\n",
    container: { variables_lost: false },
  });

  await fleet.executors[0].start();
  expect(await second.stop("SIGTERM")).toBe(0);
  expect(await run(id, look, "sh")).toMatchObject({ output: note + before });
  await through(0).delete(`/v1/containers/${id}`);
});

test("a job's change lands once, though the database stalls and another job comes between", async () => {
  await using servers = await connectToServers(fleet);
  const container = (await create()).body.id;
  const send = async (code) =>
    (await through(0).post("/v1/executions", { container, blocks: [{ language: "sh", code }] })).body.id;
  const ended = async (id) => (await through(0).get(`/v1/executions/${id}?wait=50`)).body;
  const first = await send("echo first >> log; [ -e other ] || sleep 600");
  await until(() => descendants(fleet.executors[0].running.pid).some(({ name }) => name === "sleep"));
  const second = await send("echo second >> other");

  process.kill(fleet.mongo.pid, "SIGSTOP");
  // Cancelling makes it save, and that call passes its deadline but still arrives.
  servers.bus.publish(subjects.cancel("default", first), {});
  const hasGivenUp = () => fleet.executors[0].running.logs().includes("could not finish a job");
  await until(hasGivenUp, { timeoutMs: 30_000 }).finally(() => process.kill(fleet.mongo.pid, "SIGCONT"));
  expect((await ended(first)).status).toBeOneOf(["lost", "succeeded"]);
  expect((await ended(second)).status).toBe("succeeded");
  expect((await run(container, "cat log other", "sh")).output).toBe("first\nsecond\n");
  await through(0).delete(`/v1/containers/${container}`);
});

test("a file is not saved in part when a tool's sandbox dies while handing it back", async () => {
  const container = (await create()).body.id;
  await through(0).post(`${TOOLS}/upload`, fileForm("grow.py", "def grow(): pass", { system_prompt: "Grows." }));
  await run(container, "echo whole > growing", "sh");
  const blocks = [{ language: "python", tool: "grow", code: "open('growing', 'w').truncate(900_000_000)" }];
  const running = through(0).post("/v1/executions?wait=50", { container, blocks });
  const sizeSeenBy = ({ pid }) => statSync(`/proc/${pid}/cwd/growing`, { throwIfNoEntry: false })?.size;
  const withSize = (fits) => descendants(fleet.executors[0].running.pid).find((it) => fits(sizeSeenBy(it)));
  await until(() => withSize((size) => size > 100 && size < 900_000_000));
  process.kill(withSize((size) => size === 900_000_000).pid, "SIGKILL");
  expect((await running).body).toMatchObject({ status: "failed", files: [] });
  expect((await run(container, "head -c 20 growing", "sh")).output).toBe("whole\n");
  await through(0).delete(`/v1/containers/${container}`);
});

test("a file that is replaced while it is being placed costs no variables", async () => {
  await using servers = await connectToServers(fleet);
  const container = (await create()).body.id;
  const place = async (text) =>
    (await through(0).post(`/v1/containers/${container}/files`, fileForm("a", text))).body.id;
  await run(container, "kept = 1");
  // What the executor finds if the replacement comes between its reading of the list and of the file.
  await servers.store.remove(objectKeys.containerFile("default", container, await place("old")));
  const running = run(container, "print(kept, open('a').read())");
  await until(() => fleet.executors[0].running.logs().includes("a container's file could not be read"));
  await place("new");
  expect((await running).output).toBe("1 new\n");
  await through(0).delete(`/v1/containers/${container}`);
});

test("a workspace has a cap, and deleting a container makes room", async () => {
  const { id } = (await create()).body;
  await create();
  const refused = await create();
  expect([refused.status, refused.body.detail]).toEqual([429, expect.stringContaining("TOOLYARD_MAX_CONTAINERS")]);
  await through(1).delete(`/v1/containers/${id}`);
  expect((await create()).status).toBe(200);
});
