import { expect, test } from "vitest";
import { fenced, newAuthor, TOOLS, typedSource } from "../support/index.ts";
import { startAgents } from "./scripted-agents.ts";

const details = (fields: object) => fenced(JSON.stringify({ description: "Halves", ...fields }), "json");
const halving = (body: string) => fenced(typedSource({ input: "n: int", body: `return Output(value=${body})` }));
const BUILDER = { agent_type: "tool_builder" };

test("a typed tool is repaired from its errors, and left as a draft that can be published", async () => {
  const author = await newAuthor();
  const taken = await author.create(typedSource(), { name: "taken" });
  await using agents = await startAgents([
    "Certainly!",
    `${halving("1")}\n${details({ name: "taken" })}`,
    `${halving("(")}\n${details({ name: "halve", sample_input: { n: 8 } })}`,
    halving("input.n / 0"),
    halving("input.n / 2"),
  ]);
  const { tool, steps, content } = await agents.chat(author, "Halve a number", { ...BUILDER, tool_type: "code" });
  expect([1, 2, 3, 4].map((turn) => agents.told(turn))).toEqual(
    ["No code block", "exists already", "line ", "ZeroDivisionError"].map((cause) => expect.stringContaining(cause)),
  );
  expect(steps.at(-1)).toMatchObject({ type: "test", status: "succeeded", output: '{"value":4}' });
  expect([tool, content]).toMatchObject([{ name: "halve", passed: true }, expect.stringContaining("draft")]);
  expect((await author.get(TOOLS)).body).toMatchObject([
    { id: tool.id, live_version: null },
    { updated_at: taken.updated_at },
  ]);
  expect((await author.post(`${TOOLS}/halve/publish`)).body.version_number).toBe(1);
});

test("a general tool is repaired from its test, and gets a drafted prompt", async () => {
  const author = await newAuthor();
  const source = (body: string) => fenced(`def halve(n: int) -> float:\n    return ${body}`);
  const check = fenced("from halve import halve\nassert halve(8) == 4");
  await using agents = await startAgents([
    `${source("n * 2")}\n${details({ name: "halve" })}\n${check}`,
    source("n / 2"),
  ]);
  const { tool } = await agents.chat(author, "Halve a number", BUILDER);
  expect(agents.told()).toContain("AssertionError");
  expect((await author.get(`${TOOLS}/${tool.id}`)).body).toMatchObject({
    tool_type: "general_code",
    live_version: null,
    code_src: expect.stringContaining("n / 2"),
    system_prompt: expect.stringContaining("halve(n: int) -> float"),
  });
});

test("a test that never calls the tool does not pass, and a later request goes on with the draft", async () => {
  const author = await newAuthor();
  const proposal = (check: string) =>
    [
      fenced("def halve(n): return n / 2"),
      details({ name: "halve" }),
      fenced(`from halve import halve\n${check}`),
    ].join("\n");
  await using agents = await startAgents([
    "Which numbers?",
    proposal("def test_it(): assert halve(2) == 1"),
    proposal("assert halve(2) == 1"),
  ]);
  expect(await agents.chat(author, "Halve", BUILDER)).toMatchObject({ content: "Which numbers?", steps: [] });
  const first = await agents.chat(author, "Halve", { ...BUILDER, agent_max_turns: 1 });
  expect(first).toMatchObject({ tool: { passed: false }, content: expect.stringContaining("never called") });
  const messages = [
    { role: "user", content: "Halve" },
    { role: "assistant", content: first.content },
    { role: "user", content: "Fix it" },
  ];
  expect((await agents.chat(author, messages, BUILDER)).tool).toEqual({ ...first.tool, passed: true });
});

const followUp = (answer: { content: string }) => [
  { role: "user", content: "Halve" },
  { role: "assistant", content: answer.content },
  { role: "user", content: "Change it" },
];
const PROPOSALS = {
  code: (value: string) => `${halving(value)}\n${details({ name: "halve", sample_input: { n: 8 } })}`,
  general_code: (value: string) =>
    [
      fenced(`def halve(n: int): return ${value}`),
      details({ name: "halve" }),
      fenced("from halve import halve\nassert halve(8) == 4"),
    ].join("\n"),
};

test.for(Object.entries(PROPOSALS))("a follow-up replaces a %s draft only once it passes", async ([tool_type, of]) => {
  const author = await newAuthor();
  const replies = [of("8 / 2"), of("1 / 0"), of("2 + 2")];
  await using agents = await startAgents(({ messages }) =>
    messages[0].content.startsWith("You improve") ? { status: 418 } : replies.shift(),
  );
  const fields = { ...BUILDER, tool_type, agent_max_turns: 1 };
  const read = async () => (await author.get(`${TOOLS}/halve`)).body;
  const first = await agents.chat(author, "Halve", fields);
  const passed = await read();

  const failed = await agents.chat(author, followUp(first), fields);
  expect(await read()).toEqual(passed);
  expect(failed).toMatchObject({
    tool: { id: passed.id, passed: false },
    content: expect.stringContaining("as it was"),
  });

  const mended = await agents.chat(author, [...followUp(first), ...followUp(failed)], fields);
  expect([mended.tool, (await read()).code_src]).toEqual([first.tool, expect.stringContaining("2 + 2")]);
  expect(mended.content).toContain(`(revision ${(await read()).revision})`);
  expect((await author.get(TOOLS)).body).toMatchObject([{ id: passed.id }]);
  expect((await author.post(`${TOOLS}/halve/publish`)).body.version_number).toBe(1);
});

test("follow-ups keep a prompt that was edited between them", async () => {
  const author = await newAuthor();
  await using agents = await startAgents(["8 / 2", "2 + 2", "1 + 3"].map(PROPOSALS.general_code));
  const first = await agents.chat(author, "Halve", BUILDER);
  await author.patch(`${TOOLS}/halve`, { system_prompt: "Mine." });
  const second = await agents.chat(author, followUp(first), BUILDER);
  await agents.chat(author, [...followUp(first), ...followUp(second)], BUILDER);
  expect((await author.get(`${TOOLS}/halve`)).body).toMatchObject({
    system_prompt: "Mine.",
    code_src: expect.stringContaining("1 + 3"),
  });
});

test("it gives up after its tries, and says so", async () => {
  const author = await newAuthor();
  await using agents = await startAgents(
    () => `${halving("1 / 0")}\n${details({ name: "halve", sample_input: { n: 1 } })}`,
  );
  const answer = await agents.chat(author, "Halve", { ...BUILDER, tool_type: "code", agent_max_turns: 2 });
  expect(answer).toMatchObject({
    finish_reason: "length",
    tool: { passed: false },
    content: expect.stringContaining("does not work"),
  });
  expect((await author.post(`${TOOLS}/halve/publish`)).status).toBe(409);
});

test.for([
  ["code", `${halving("1 / 0")}\n${details({ name: "halve", sample_input: { n: 1 } })}`],
  [
    "general_code",
    `${fenced("def halve(n): 1 / 0")}\n${details({ name: "halve" })}\n${fenced("from halve import halve\nhalve(1)")}`,
  ],
])("a %s draft that its owner edits meanwhile is left to them", async ([tool_type, proposal]) => {
  const author = await newAuthor();
  await author.addSecret("TOKEN", "not-for-the-model");
  const edit = { code_src: "def halve(n):\n    return n / 2\n", declared_secrets: ["TOKEN"] };
  await using agents = await startAgents(async () => {
    if (agents.asked.length === 2) await author.patch(`${TOOLS}/halve`, edit);
    return proposal;
  });
  const { content } = await agents.chat(author, "Halve a number", { ...BUILDER, tool_type });
  expect([content, agents.asked.length]).toEqual([expect.stringContaining("edited the draft"), 2]);
  expect((await author.get(`${TOOLS}/halve`)).body).toMatchObject(edit);
});
