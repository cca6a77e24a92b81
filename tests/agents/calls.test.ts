import { subjects } from "@toolyard/jobs";
import { expect, test } from "vitest";
import { z } from "zod";
import { api, connectToServers, downloadAll, newAuthor, newKey, TOOLS, typedSource, until } from "../support/index.ts";
import { runs, startAgents } from "./scripted-agents.ts";

const AGENTS = "/v1/agents";
const ECHO = typedSource({ input: "said: Any", body: "assert input.said != 'fail'\nreturn Output(value=input.said)" });

const on = (
  attachment_id: string,
  event: string,
  source_attachment_id?: string,
  source = { type: "trigger_event" },
) => ({
  attachment_id,
  tool_id: "echo",
  invocation: "system",
  system: { triggers: [{ event, source_attachment_id }], arguments: [{ name: "said", type: "string", source }] },
});

async function authorWithEcho() {
  const author = await newAuthor();
  return { ...author, echo: await author.published(ECHO, { name: "echo" }, { said: 1 }) };
}

test("each event fires exactly once, with two replicas, and the model reads the results", async () => {
  const author = await authorWithEcho();
  const tool_refs = [
    { attachment_id: "model", tool_id: "echo" },
    on("start", "call_start", undefined, { type: "template", template: "Hello {{who}}" }),
    on("chained", "tool_succeeded", "start", { type: "tool_result" }),
    on("first", "first_user_message", undefined, { type: "first_user_message" }),
    on("good", "tool_succeeded", "model"),
    on("bad", "tool_failed", "model"),
  ];
  await author.post(AGENTS, { name: "a", tool_refs });
  const script = ({ messages }) =>
    messages.at(-1).content.endsWith("Call") ? { calls: ["ok", "fail"].map((said) => ["echo", { said }]) } : "Fine.";
  await using agents = await startAgents(script, { replicas: 2 });
  await using servers = await connectToServers();
  const heard = [];
  using _listening = servers.bus.subscribe(subjects.conversationEvent(author.workspace, "*", "*"), z.any(), (it) =>
    heard.push(it),
  );
  await servers.bus.connection.flush();
  expect((await author.post(`${AGENTS}/a/calls`)).body.detail).toContain("who");

  const CALLS = 6;
  await Promise.all(
    Array.from({ length: CALLS }, async () => {
      const call_id = (await author.post(`${AGENTS}/a/calls`, { arguments: { who: "Ada" } })).body.id;
      // These race each other, and the replica that takes the call's start from the queue.
      await Promise.all([1, 2].map(() => agents.chat(author, "Hi", { call_id })));
      await agents.chat(author, "Call", { call_id });
      await author.post(`${AGENTS}/a/calls/${call_id}/end`);
      const steps = (await author.get(`${AGENTS}/a/calls/${call_id}`)).body.entries.flatMap(({ step }) => step ?? []);
      expect(steps.flatMap(({ event }) => event ?? []).sort()).toEqual([
        "call_start",
        "first_user_message",
        "tool_failed",
        "tool_succeeded",
        "tool_succeeded",
      ]);
      expect((await agents.post(author, "More", { call_id })).body.detail).toContain("has ended");
    }),
  );
  // The executions are the proof: a step that is kept once could still have run twice.
  const executions = async () =>
    (await author.get("/v1/executions?limit=100")).body.data.filter(({ tools }) => tools[0]?.version === 1);
  await until(async () => (await executions()).length >= 7 * CALLS);
  expect(await executions()).toHaveLength(7 * CALLS);
  const read = agents.asked.map(({ messages }) => messages.map(({ content }) => content).join("\n"));
  for (const text of read)
    expect(text.match(/\{"value":"(Hello Ada|Hi)"\}\]/g).sort()).toEqual(['{"value":"Hello Ada"}]', '{"value":"Hi"}]']);
  expect(read.filter((text) => /"value":"tool_succeeded".*"value":"tool_failed"/s.test(text))).toHaveLength(CALLS);
  for (const name of ["call_start", "tool_failed", "call_end"])
    await until(() => heard.filter(({ event }) => event === name).length === CALLS);
});

test("a call's start runs its tools before any message, and a chat without a call is a call of its own", async () => {
  const author = await authorWithEcho();
  await author.post(AGENTS, { name: "a", tool_refs: [on("start", "call_start")] });
  const { id } = (await author.post(`${AGENTS}/a/calls`)).body;
  const entry = await until(async () => (await author.get(`${AGENTS}/a/calls/${id}`)).body.entries[0]);
  expect(entry.step).toMatchObject({ event: "call_start", output: '{"value":"call_start"}' });
  await using agents = await startAgents(["Hello."]);
  expect((await agents.chat(author, "Hi", { agent_id: "a" })).steps).toMatchObject([{ event: "call_start" }]);
});

test("a call keeps its messages and files, whether the client resends them or not, and is its owner's", async () => {
  const author = await newAuthor();
  await author.post(AGENTS, { name: "a" });
  const call_id = (await author.post(`${AGENTS}/a/calls`)).body.id;
  await using agents = await startAgents([
    runs("for n in 'ab': open(n, 'w').write('1')"),
    "One.",
    "Two.",
    runs("open('a', 'a').write('2')"),
    "Three.",
  ]);
  const first = await agents.chat(author, "1", { call_id });
  await author.delete(`/v1/files/${first.files.b}`);
  const said = (role: string, content: string) => ({ role, content });
  await agents.chat(author, [said("user", "1"), said("assistant", "One."), said("user", "2")], { call_id });
  const { files } = await agents.chat(author, "3", { call_id });
  expect(agents.asked[3].messages.slice(1).map(({ content }) => content.slice(0, 4))).toEqual([
    "1\n\n[",
    "One.",
    "2",
    "Two.",
    "3",
  ]);
  expect(await downloadAll(files, author)).toEqual({ a: "12" });

  const colleague = await newKey({ workspace: author.workspace });
  expect((await agents.post(colleague, "Tell me", { call_id })).status).toBe(404);
  expect((await api(colleague.key).get(`${AGENTS}/a/calls`)).body).toEqual([]);
});

test("attachments that cannot work are refused when they are saved", async () => {
  const author = await authorWithEcho();
  await author.upload("general.py", "def general(): pass");
  await author.create(ECHO, { name: "draft" });
  const chain = Array.from({ length: 34 }, (_, index) =>
    index ? on(`${index}`, "tool_failed", `${index - 1}`) : on("0", "call_start"),
  );
  for (const [tool_refs, cause] of [
    [[on("a", "call_end")], "cannot run on call_end"],
    [[on("a", "tool_failed", "a")], "loop"],
    [[on("a", "tool_failed", "b"), on("b", "tool_succeeded", "a")], "loop: a, b"],
    [chain, "at most 32"],
    [[on("a", "tool_failed")], "source_attachment_id: is needed"],
    [[on("a", "tool_failed", "b")], "names no attachment"],
    [[on("a", "call_start"), on("a", "call_start")], "used once"],
    [[{ tool_id: "echo", invocation: "system" }], "system: is needed"],
    [[{ ...on("a", "call_start"), system: { triggers: [{ event: "call_start" }] } }], 'required argument "said"'],
    [[{ tool_id: "echo", version: 2 }], "no version 2"],
    [[{ tool_id: "nothing" }], "No tool has"],
    [[{ tool_id: "draft" }], "not been published"],
    [[{ tool_id: "echo", argument_overrides: { other: 1 } }], 'no argument "other"'],
    [[{ ...on("a", "call_start"), tool_id: "general" }], "general tool"],
  ]) {
    const { status, body } = await author.post(AGENTS, { name: "a", tool_refs });
    expect([status, body.detail]).toEqual([422, expect.stringContaining(cause)]);
  }
  expect((await author.get(AGENTS)).body).toEqual([]);
});

test("a version in use cannot be deleted, even at the moment that it is attached", async () => {
  const author = await authorWithEcho();
  const { id } = author.echo;
  const slng = { greeting: "Hi", language: "en", region: "eu", models: {}, schema_version: 2, tool_mode: "shared" };
  const created = await author.post(AGENTS, { name: "a", ...slng, tool_refs: [{ tool_id: "echo" }] });
  expect(created.body).toMatchObject({ ...slng, tool_refs: [{ tool_id: id, version: 1, invocation: "model" }] });
  expect((await author.post(AGENTS, { name: "a" })).body.error.code).toBe("AGENT_NAME_CONFLICT");
  expect((await author.patch(`${AGENTS}/a`, { system_prompt: "New" })).body.tool_refs).toEqual(created.body.tool_refs);
  for (let version = 2; version <= 7; version++) {
    await author.patch(`${TOOLS}/${id}`, { description: `${version}` });
    await author.post(`${TOOLS}/${id}/publish`);
  }
  for (const path of [id, `${id}/versions/1`])
    expect((await author.delete(`${TOOLS}/${path}`)).body.detail).toContain("these agents: a");

  for (let version = 2; version < 7; version++) {
    const [attached, deleted] = await Promise.all([
      author.post(AGENTS, { name: `v${version}`, tool_refs: [{ tool_id: id, version }] }),
      author.delete(`${TOOLS}/${id}/versions/${version}`),
    ]);
    expect(attached.status === 201 && deleted.status === 200).toBe(false);
    expect((await author.get(`${AGENTS}/v${version}`)).status).toBe(attached.status === 201 ? 200 : 404);
  }
  expect((await author.delete(`${AGENTS}/a`)).status).toBe(204);
  expect((await author.delete(`${TOOLS}/${id}/versions/1`)).status).toBe(200);
});

test("an opening event that was refused runs when the first message is sent again", async () => {
  const author = await authorWithEcho();
  await author.published(ECHO, { name: "later" }, { said: 1 });
  const tool_refs = [on("a", "first_user_message"), { ...on("b", "first_user_message"), tool_id: "later" }];
  await author.post(AGENTS, { name: "desk", tool_refs });
  await using agents = await startAgents(() => "Fine.");
  const call_id = (await author.post(`${AGENTS}/desk/calls`)).body.id;
  await author.patch(`${TOOLS}/later`, { pool: "absent" });
  expect((await agents.post(author, "Hi", { call_id })).status).toBe(503);
  await author.patch(`${TOOLS}/later`, { pool: null });
  await agents.chat(author, "Hi", { call_id });
  const { entries } = (await author.get(`${AGENTS}/desk/calls/${call_id}`)).body;
  expect(entries.flatMap(({ step }) => step?.tool ?? [])).toEqual(["echo", "later"]);
});

test("deleting a call's file does not bring back the version that it replaced", async () => {
  const author = await newAuthor();
  await author.post(AGENTS, { name: "desk" });
  const call_id = (await author.post(`${AGENTS}/desk/calls`)).body.id;
  const writing = (text) => runs(`open('notes', 'w').write('${text}')`);
  await using agents = await startAgents([writing("old"), writing("newer"), "Done.", runs("open('notes')"), "Gone."]);
  await author.delete(`/v1/files/${(await agents.chat(author, "Write", { call_id })).files.notes}`);
  expect((await agents.chat(author, "Read", { call_id })).steps[0].output).toContain("FileNotFoundError");
});
