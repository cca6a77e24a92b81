import { subjects } from "@toolyard/jobs";
import { expect, test } from "vitest";
import { connectToServers, newAuthor, typedSource } from "../support/index.ts";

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
  // The note on the passed-over block is written after the first block has ended, just as the copying begins.
  const blocks = [
    { language: "sh", code: "head -c 300000000 /dev/zero > large" },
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
