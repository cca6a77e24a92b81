/** Keeps a data folder that has a pinned tool, and was stopped with jobs in its queue. make.ts says when to run this. */
import { equal, ok } from "node:assert/strict";
import { hash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { subjects } from "@toolyard/jobs";
import { api, connectToServers, fileForm, TOOLS, tinyWheel, until } from "../support/index.ts";
import { fakeKey, makeFixture } from "./making.ts";

const ONE_AT_A_TIME = { TOOLYARD_MAX_RUNNING_JOBS: "1", TOOLYARD_EXECUTOR_DRAIN_SECONDS: "0.1" };
const shell = (code: string, fields = {}) => ({ blocks: [{ language: "sh", code }], ...fields });

// Every build installs Pydantic, whose real wheels would be nine tenths of the fixture.
const wheels = new Map([tinyWheel("pydantic", 2), tinyWheel("pinned_package", 7)]);
await using index = createServer(({ url }, response) => {
  const name = url.split("/")[2];
  const [file, content] = [...wheels].find(([file]) => file.startsWith(name.slice(0, 6)));
  if (!url.startsWith("/simple/")) return response.end(content);
  response.setHeader("content-type", "text/html");
  response.end(`<a href="/files/${file}#sha256=${hash("sha256", content)}">${file}</a>`);
}).listen(0, "127.0.0.1");
await once(index, "listening");
const TOOLYARD_PYTHON_INDEX_URL = `http://127.0.0.1:${index.address().port}/simple`;

await makeFixture("queued-fixtures", { ...ONE_AT_A_TIME, TOOLYARD_PYTHON_INDEX_URL }, async (stack) => {
  const { id: keyId, key } = await fakeKey(stack, "fake-key-in-use");
  const http = api(key, stack.urls.agent);
  const source = "import pinned_package\ndef pinned():\n    return pinned_package.version\n";
  const fields = { system_prompt: "Call pinned().", dependencies: "pinned_package==7" };
  const uploaded = await http.post(`${TOOLS}/upload`, fileForm("pinned.py", source, fields));
  ok(uploaded.status < 300, uploaded.body.detail);

  const ends = {};
  async function send(job: object, end: object) {
    const { status, body } = await http.post("/v1/executions", job);
    equal(status, 202, body.detail);
    ends[body.id] = { status: "succeeded", ...end };
    return body.id;
  }
  const untilSoon = `while [ $(date +%s) -lt ${Math.ceil(Date.now() / 1000) + 20} ]; do sleep 0.1; done`;
  const running = await send(shell(`${untilSoon}; echo running`), { output: "running\n" });
  await send(shell("echo plain"), { output: "plain\n" });
  await send(shell("echo named", { id: "own-id" }), { output: "named\n" });
  await send(shell(`echo large #${"x".repeat(300_000)}`), { output: "large\n" });
  await send(
    { blocks: [{ language: "python", tool: "pinned", code: "import pinned\nprint(pinned.pinned())" }] },
    { output: "7\n" },
  );
  await http.post(`/v1/executions/${await send(shell("echo never"), { status: "cancelled", output: "" })}/cancel`);

  await using servers = await connectToServers(stack);
  const published = JSON.stringify(shell("echo published", { v: 1, id: "published" }));
  await servers.bus.jetstream.publish(subjects.job({ pool: "default", workspace: "kept", keyId }), published);
  ends.published = { status: "succeeded", output: "published\n" };
  await until(async () => (await http.get(`/v1/executions/${running}`)).body.status === "running");
  return { key, ends };
});
