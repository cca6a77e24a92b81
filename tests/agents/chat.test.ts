import { readFile } from "node:fs/promises";
import { unzipSync } from "fflate";
import OpenAI from "openai";
import { expect, test } from "vitest";
import { api, download, downloadAll, fenced, newAuthor, newKey, typedSource, until, upload } from "../support/index.ts";
import { CHAT, chatRequest, runs, startAgents } from "./scripted-agents.ts";

const DOUBLE = typedSource({ input: "n: int", body: "return Output(value=2 * input.n)" });
const never = () => new Promise(() => {});

test('"make a deck" ends in a .pptx from an uploaded tool, for a key that can only chat', async () => {
  const author = await newAuthor();
  const source = await readFile("examples/tools/brand_deck.py");
  await author.upload("brand_deck.py", source, {
    system_prompt: "<brand_deck>Decks.</brand_deck>",
    enable_by_default: true,
  });
  const code = 'from brand_deck import brand_deck\nprint(brand_deck("Q3", [{"heading": "Sales", "bullets": ["Up"]}]))';
  await using agents = await startAgents([
    `On it.\n\n${runs(code, "# tool: brand_deck")}\nIt printed nonsense.`,
    "Here it is.",
  ]);
  const user = await newKey({ workspace: author.workspace, scopes: ["chat"] });
  const answer = await agents.chat(user, "make a deck");

  expect(answer).toMatchObject({ content: "On it.\n\nHere it is.", finish_reason: "stop", total_tokens: 10 });
  expect(answer.steps).toMatchObject([{ type: "code", tool: "brand_deck", status: "succeeded", output: "q3.pptx\n" }]);
  expect(Object.keys(unzipSync(await download(answer.files["q3.pptx"], user)))).toContain("ppt/slides/slide2.xml");
  expect(agents.asked[0].messages[0].content).toMatch(
    /no network.*Python is 3\.\d+, with .*pandas.*2 GiB.*<brand_deck>/s,
  );
  expect(agents.told()).toContain("q3.pptx");
  expect((await api(user.key).get(`${CHAT}/${answer.id}/steps`)).body).toEqual(answer.steps);
  expect((await author.get(`${CHAT}/${answer.id}/steps`)).status).toBe(404);
});

test("a stream gives the same text, and each step as it starts and ends", async () => {
  const last = `It is 42:\n${fenced("print(6 * 7)")}\nDone.`;
  await using agents = await startAgents([`Let me see. \n${runs("print(6 * 7)")}`, last]);
  const client = new OpenAI({ baseURL: `${agents.urls.isolatedAgent}/v1`, apiKey: (await newKey()).key });
  const chunks = await Array.fromAsync(await client.chat.completions.create(chatRequest("6 * 7?", { stream: true })));
  expect(chunks.map(({ choices }) => choices[0]?.delta.content ?? "").join("")).toBe(`Let me see.\n\n${last}`);
  expect(chunks.flatMap(({ step }) => step ?? [])).toMatchObject([
    { status: "running" },
    { status: "succeeded", output: "42\n" },
  ]);
  expect(chunks.at(-1).usage.steps).toHaveLength(1);
});

test("files carry over between steps, and the newest of each name comes back", async () => {
  const user = await newKey();
  await using agents = await startAgents([
    runs("open('out/a.txt' if not __import__('os').mkdir('out') else '', 'w').write(open('in.txt').read() + '1')"),
    runs("open('out/a.txt', 'a').write('2'); raise SystemExit(3)"),
    "Done.",
  ]);
  const { files } = await agents.chat(user, "Go", { agent_files: [await upload("in.txt", "0", user)] });
  expect(await downloadAll(files, user)).toEqual({ "out/a.txt": "012" });
  expect(agents.asked[0].messages[0].content).toContain('["in.txt"]');
  expect(agents.told()).toMatch(/failed.*Exit code 3/s);
});

test("a file that a step removes stays removed", async () => {
  const steps = [
    "open('t', 'w'); open('out', 'w')",
    "os.rename('t', 'u'); os.remove('out'); os.mkdir('out'); open('out/a', 'w')",
    "print(sorted(os.listdir()))",
  ];
  await using agents = await startAgents([...steps.map((code) => runs(`import os\n${code}`)), ""]);
  const answer = await agents.chat(await newKey(), "Go");
  expect([Object.keys(answer.files).sort(), answer.steps[2].output]).toEqual([["out/a", "u"], "['out', 'u']\n"]);
});

test("a misplaced marker is pointed out, and code in the model's thoughts does not run", async () => {
  await using agents = await startAgents([
    "# execution: true\nprint(1)",
    fenced("import os\n# execution: true"),
    `<think>${runs("print(1)")}</think>\nIt is 1.`,
  ]);
  const { content, steps } = await agents.chat(await newKey(), "Go");
  expect([content, steps]).toMatchObject([
    "It is 1.",
    Array(2).fill({ output: expect.stringContaining("first line inside") }),
  ]);
});

test("calls without an index, arguments as an object and text in parts are understood", async () => {
  const author = await newAuthor();
  const { name } = await author.published(DOUBLE, {}, { n: 1 });
  const calls = [1, 2].map((n) => ({
    tool_calls: [{ id: `c${n}`, extra_content: n, function: { name, arguments: { n } } }],
  }));
  await using agents = await startAgents(({ messages }, response) => {
    const deltas = messages.length === 2 ? calls : [{ content: [{ type: "text", text: "Done." }] }];
    response.end(
      deltas.map((delta) => `data: ${JSON.stringify({ choices: [{ delta, finish_reason: "stop" }] })}\n\n`).join(""),
    );
  });
  const answer = await agents.chat(author, "Go", { agent_tools: [name] });
  expect(answer).toMatchObject({ content: "Done.", steps: [{ output: '{"value":2}' }, { output: '{"value":4}' }] });
  expect(agents.asked[1].messages[2].tool_calls).toMatchObject([{ extra_content: 1 }, { extra_content: 2 }]);
});

test("an attached typed tool is called at its pinned version, and corrected after bad arguments", async () => {
  const author = await newAuthor();
  const source = typedSource({ input: "n: int\nfactor: int", body: "return Output(value=input.n * input.factor)" });
  const { id, name } = await author.published(source, {}, { n: 1, factor: 1 });
  const tool_refs = [{ tool_id: name, description: "Scales", argument_overrides: { factor: "{{by}}" } }];
  await author.post("/v1/agents", {
    name: "Sam",
    system_prompt: "By {{by}}.",
    model: "own",
    template_defaults: { by: 3 },
    tool_refs,
  });
  await author.patch(`/v1/agents/tools/${id}`, { code_src: source.replace("input.n *", "-input.n *") });
  await author.release(id, { n: 1, factor: 1 });

  const calls = ["{oops", { n: "many" }, '{"n": 9007199254740993, "factor": 0}'].map((given) => ({
    calls: [[name, given]],
  }));
  await using agents = await startAgents([...calls, "Scaled."]);
  const { steps } = await agents.chat(author, "Scale it", { agent_id: "Sam", agent_tools: [name], temperature: 0 });
  expect(steps.map(({ status }) => status)).toEqual(["failed", "failed", "succeeded"]);
  expect([agents.told(1), agents.told(2), agents.told(3)]).toEqual([
    expect.stringContaining("not JSON"),
    expect.stringMatching(/^Error: .*n: .*integer/s),
    '{"value":27021597764222979}',
  ]);
  const [{ model, temperature, tools, messages }] = agents.asked;
  expect([model, temperature, messages[0].content.slice(0, 5)]).toEqual(["own", 0, "By 3."]);
  expect(tools).toMatchObject([{ function: { name, description: "Scales", parameters: { required: ["n"] } } }]);
  expect(JSON.stringify(tools)).not.toContain("factor");
});

test("a tool that the agent was not given cannot be reached by naming it", async () => {
  const author = await newAuthor();
  const typed = await author.published(DOUBLE, {}, { n: 1 });
  await author.addSecret("TOKEN", "hidden-value");
  await author.upload("given.py", "def given(): pass");
  await author.upload("other.py", "def other(): pass");
  await author.upload("guarded.py", "def guarded(): pass", { declared_secrets: "TOKEN", enable_by_default: true });
  const blocks = ["other", "guarded", "given@draft"].map((tool) => runs("pass", `# tool: ${tool}`));
  await using agents = await startAgents([{ calls: [[typed.name, { n: 1 }]] }, ...blocks, "No."]);
  const user = await newKey({ workspace: author.workspace, scopes: ["chat"] });
  const { steps } = await agents.chat(user, "Try", { agent_tools: ["given"] });
  expect(steps).toMatchObject(
    Array(4).fill({ status: "failed", execution_id: null, output: expect.stringContaining("You have no") }),
  );
  expect((await agents.post(user, "Try", { agent_tools: ["guarded"] })).status).toBe(403);
  expect((await agents.post(user, "Try", { agent_tools: ["givne"] })).body.detail).toContain("Near names: given");
});

test("turns, time and the output fed back are bounded, and what was made comes back", async () => {
  const user = await newKey();
  const code = "import time\nopen('a', 'w')\nprint('x' * 10**6 + 'end')";
  await using agents = await startAgents(({ messages }) =>
    runs(messages[1].content === "Sleep" && messages.length > 2 ? `${code}\ntime.sleep(60)` : code),
  );
  const looped = await agents.chat(user, "Loop", { agent_max_turns: 3 });
  expect(looped).toMatchObject({
    finish_reason: "length",
    content: expect.stringContaining("limit of turns (3)"),
    steps: { length: 3 },
  });
  expect(agents.told()).toMatch(/^.{16000,16200}end\nFiles/s);
  const late = await agents.chat(user, "Sleep", { autogen_total_timeout: 4 });
  expect(late).toMatchObject({
    finish_reason: "length",
    content: expect.stringContaining("4 s"),
    files: { a: expect.any(String) },
  });
});

test("a disconnect cancels the running job, and the model's turn", async () => {
  const user = await newKey();
  let isModelLeft = false;
  await using agents = await startAgents(({ messages }, response) => {
    if (messages[1].content === "Sleep") return runs("import time; time.sleep(60)");
    response.on("close", () => (isModelLeft = true));
    return never();
  });
  const statuses = async () => (await api(user.key).get("/v1/executions")).body.data.map(({ status }) => status);
  const leaving = new AbortController();
  const chats = ["Sleep", "Think"].map((text) =>
    agents.post(user, text, {}, { signal: leaving.signal }).catch(() => {}),
  );
  await until(async () => agents.asked.length === 2 && (await statuses()).length === 1);
  leaving.abort();
  await Promise.all(chats);
  await until(async () => isModelLeft && (await statuses())[0] === "cancelled");
});

test.for([
  ["missing", () => ({ status: 404 }), 503, "TOOLYARD_LLM_MODEL"],
  ["rate-limited", () => ({ status: 429 }), 429, "rate-limiting"],
  ["locked", () => ({ status: 401 }), 503, "TOOLYARD_LLM_API_KEY"],
  ["slow", never, 504, "TOOLYARD_LLM_TIMEOUT_SECONDS"],
  ["stalled", (_, response) => response.write(": hello\n\n"), 504, "TOOLYARD_LLM_TIMEOUT_SECONDS"],
  ["a web page", (_, response) => response.end("<html>"), 503, "not a stream of chat completions"],
  ["garbled", (_, response) => response.end("data: {oops\n\n"), 503, "could not be read"],
  ["empty", () => "", 503, "was empty"],
  ["endless", () => "x".repeat(300_000), 503, "went on past"],
])("a model that is %s gives a clear error", async ([name, script, status, cause]) => {
  await using agents = await startAgents(script, { TOOLYARD_LLM_TIMEOUT_SECONDS: status === 504 ? "0.3" : "" });
  const answer = await agents.post(await newKey(), name);
  expect([answer.status, answer.body.detail]).toEqual([status, expect.stringContaining(cause)]);
});

test("a silent model is waited for once, but one that fails is asked again", async () => {
  const user = await newKey();
  await using silent = await startAgents(never, { TOOLYARD_LLM_TIMEOUT_SECONDS: "1" });
  expect([(await silent.post(user, "Hi")).status, silent.asked.length]).toEqual([504, 1]);
  await using failing = await startAgents([{ status: 500 }, "Hello."]);
  expect((await failing.chat(user, "Hi")).content).toBe("Hello.");
});

test("after a step, an error forbids a retry and says where the steps are", async () => {
  const user = await newKey();
  await using agents = await startAgents([runs("print(1)")]);
  const { headers, body } = await agents.post(user, "Go");
  expect(headers.get("x-should-retry")).toBe("false");
  expect((await api(user.key).get(/\/v1\/chat\S+steps/.exec(body.detail)[0])).body).toMatchObject([{ output: "1\n" }]);
});

test.for([
  [{}, 501, "TOOLYARD_LLM_BASE_URL"],
  [{ tools: [{ type: "function" }] }, 400, "agent_tools"],
  [{ messages: [{ role: "assistant", content: "Hi" }] }, 400, "must end with"],
  [{ messages: [{ role: "user", content: [{ type: "image_url" }] }] }, 400, "agent_files"],
  [{ agent_type: "tool_builder" }, 403, "configure"],
])("without a model server, %j is refused", async ([fields, status, cause]) => {
  const answer = await api((await newKey()).key).post(CHAT, chatRequest("Hi", fields));
  expect([answer.status, answer.body.detail]).toEqual([status, expect.stringContaining(cause)]);
});
