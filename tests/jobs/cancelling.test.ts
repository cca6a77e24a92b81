import { existsSync } from "node:fs";
import { subjects } from "@toolyard/jobs";
import { expect, test } from "vitest";
import { connectToServers, descendants, newAuthor, sharedStack, typedSource, until } from "../support/index.ts";

test("a call that is cancelled before its tool has started does not run it", async () => {
  const author = await newAuthor();
  const { name } = await author.published(typedSource({ body: 'print("ran"); return Output(value=1)' }));
  await using servers = await connectToServers();
  await servers.bus.announce(subjects.cancel(author.workspace, "overtaken"));
  const { body } = await author.post("/v1/executions?wait=30", { id: "overtaken", call: { tool: name } });
  expect(body).toMatchObject({ status: "cancelled", output: "" });
});

test("a job that is cancelled while its files are copied to a tool's sandbox does not run the tool's block", async () => {
  const author = await newAuthor();
  await author.upload("noop.py", "def noop(): pass");
  await using servers = await connectToServers();
  // The file is too large to be returned, which would take long.
  // The note on the passed-over block is written after the first block has ended, just as the copying begins.
  const blocks = [
    { language: "sh", code: "truncate -s 600M large" },
    { language: "text", code: "" },
    { language: "python", code: "print('ran')", tool: "noop" },
  ];
  servers.bus.connection.subscribe(subjects.event(author.workspace, "copying", "output"), {
    callback: () => servers.bus.publish(subjects.cancel(author.workspace, "copying")),
  });
  await servers.bus.connection.flush();
  const { body } = await author.post("/v1/executions?wait=30", { id: "copying", blocks });
  expect(body).toMatchObject({ status: "cancelled", output: expect.not.stringContaining("ran") });
});

test.for([
  ["a block", {}, undefined],
  ["a case", { cases: [{ stdin: "" }] }, undefined],
  ["a tool's block", {}, "noop"],
] as const)("a job that is cancelled in %s keeps the files that it has made", async ([, fields, tool]) => {
  const author = await newAuthor();
  if (tool) await author.upload("noop.py", "def noop(): pass");
  const blocks = [
    { language: "sh", code: "echo 1 > first.txt" },
    {
      language: "python",
      tool,
      code: 'import time\nopen("second.txt", "w").close()\ndisplay(type("", (), {"_repr_html_": lambda _: "<b>"})())\ntime.sleep(60)',
    },
  ];
  const { id } = (await author.post("/v1/executions", { blocks, ...fields })).body;
  // The job's own folder is the only place that shows how far a case has come.
  await until(() =>
    descendants(sharedStack().pid).some(
      ({ pid }) => existsSync(`/proc/${pid}/root/tmp/.shown`) && existsSync(`/proc/${pid}/cwd/second.txt`),
    ),
  );
  await author.post(`/v1/executions/${id}/cancel`);
  const { body } = await author.get(`/v1/executions/${id}?wait=30`);
  expect(body).toMatchObject({ status: "cancelled", files: [{ name: "first.txt", bytes: 2 }, { name: "second.txt" }] });
  expect((body.cases?.[0] ?? body).results).toEqual([{ type: "html", text: "<b>" }]);
});
