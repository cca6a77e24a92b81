/** What users store passes between services as protobuf, which has no null, no absent list and no lone surrogate. */
import { expect, test } from "vitest";
import { newAuthor, TOOLS, typedSource } from "../support/index.ts";

const AGENTS = "/v1/agents";
const ODD = `\0 \ud83d ${"long enough for protobufjs to use another encoder ".repeat(2)}\udc00`;

test("an agent keeps odd text, and tells null from absent and from empty", async () => {
  const author = await newAuthor();
  const sent = { name: "a", system_prompt: ODD, model: null, greeting: "", tools: [], template_defaults: { [ODD]: 0 } };
  const { body: made } = await author.post(AGENTS, sent);
  const { id, owner, created_at, updated_at } = made;
  expect(made).toStrictEqual({ ...sent, tool_refs: [], id, owner, revision: 1, created_at, updated_at });

  const changes = { greeting: null, tools: null, template_defaults: {}, schema_version: 2 ** 53 - 1 };
  await author.patch(`${AGENTS}/a`, changes);
  expect((await author.get(`${AGENTS}/a`)).body).toStrictEqual({
    ...made,
    ...changes,
    revision: 2,
    updated_at: expect.any(String),
  });

  const values = { text: ODD, empty: "", zero: 0, half: -0.5, no: false };
  const { body: conversation } = await author.post(`${AGENTS}/a/calls`, { arguments: values });
  expect(conversation).toMatchObject({ arguments: values, ended_at: null });
  expect(conversation).not.toHaveProperty("container");
});

test("an edit of a tool changes only the fields that it sends, and null clears one", async () => {
  const author = await newAuthor();
  const fields = { description: "Kept", pool: "default", allowed_callers: ["workspace"] };
  const { id } = await author.create(typedSource({}), fields);
  const edit = async (changes) => (await author.patch(`${TOOLS}/${id}`, changes)).body;
  expect(await edit({ enable_by_default: false })).toMatchObject(fields);
  const cleared = { description: "", pool: null, allowed_callers: [] };
  expect(await edit(cleared)).toMatchObject(cleared);
});
