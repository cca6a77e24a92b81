import OpenAI, { NotFoundError, toFile } from "openai";
import { expect, test } from "vitest";
import { api, fenced, newKey, sharedStack, toolRequest } from "../support/index.ts";

const newClient = async () => new OpenAI({ baseURL: `${sharedStack().urls.tool}/v1`, apiKey: (await newKey()).key });
const contentOf = (chunks) => chunks.map((chunk) => chunk.choices[0]?.delta.content ?? "").join("");

test("a file goes in, code runs on it, and what it made comes out", async () => {
  const client = await newClient();
  const [model] = (await client.models.list()).data;
  expect(await client.models.retrieve(model.id)).toEqual(model);
  const input = await client.files.create({
    file: await toFile(Buffer.from("6"), "número.txt"),
    purpose: "user_data",
    expires_after: { anchor: "created_at", seconds: 7200 },
  });
  expect(input.expires_at).toBe(input.created_at + 7200);

  const code = "n = int(open('número.txt').read()) * int(input())\nprint(n)\nopen('out.txt', 'w').write(str(n))";
  const request = toolRequest(fenced(code), { model: model.id, agent_files: [input.id], stdin: "7" });
  const { choices, usage } = await client.chat.completions.create(request);
  expect(choices[0].message.content).toBe("42\n");
  expect(usage).toMatchObject({ summary: "exitcode: 0 (execution succeeded)\nCode output: 42", total_tokens: 0 });
  const [id] = Object.keys(usage.file_ids_names[0]);
  expect(await (await client.files.content(id)).text()).toBe("42");
});

test("the client's stream helper assembles a completion", async () => {
  const client = await newClient();
  const completion = await client.chat.completions
    .stream(toolRequest(fenced("print(1); exit(3)")))
    .finalChatCompletion();
  expect(completion.choices).toMatchObject([{ message: { role: "assistant", content: "1\n" }, finish_reason: "stop" }]);
  expect(completion.usage.summary).toBe("exitcode: 3 (execution failed)\nCode output: 1");
});

test("only the text of the last user message runs", async () => {
  const parts = [
    { type: "text", text: "Run this:" },
    { type: "image_url", image_url: { url: "data:," } },
    { type: "text", text: fenced("print('last')") },
  ];
  const messages = [
    { role: "user", content: fenced("print('first')") },
    { role: "user", content: parts },
    { role: "assistant", content: null },
  ];
  const { choices } = await (await newClient()).chat.completions.create(toolRequest("", { messages }));
  expect(choices[0].message.content).toBe("last\n");
});

test.each([
  ["print(1)", "No code block"],
  ["```python\nprint(1)", "unclosed fence"],
])("%j is a failed result without a job, streamed or not", async (message, said) => {
  const { completions } = (await newClient()).chat;
  const plain = await completions.create(toolRequest(message));
  const chunks = await Array.fromAsync(await completions.create(toolRequest(message, { stream: true })));
  expect(plain.choices[0].message.content).toContain(said);
  expect(plain.usage).toMatchObject({ exit_code: 1, execution_id: null, file_ids_names: [] });
  expect([contentOf(chunks), chunks.at(-1).usage]).toEqual([plain.choices[0].message.content, plain.usage]);
});

test("a stream escapes Unicode's line separators, and sends a comment after 15 s of silence", async () => {
  const code = String.raw`import time; print("a\u2028b\u2029c\x85"); time.sleep(16)`;
  const client = api(sharedStack().adminKey, sharedStack().urls.tool);
  const { body } = await client.post("/v1/chat/completions", toolRequest(fenced(code), { stream: true }));
  expect(body).toContain(String.raw`a\u2028b\u2029c\u0085`);
  expect(body).toMatch(/\n\n:.*\n\n(data: .*\n\n)+data: \[DONE]\n\n$/);
});

test("files can be deleted while the client pages through them", async () => {
  const { files } = await newClient();
  for (const name of "abcde") await files.create({ file: await toFile(Buffer.from(name), name), purpose: "batch" });
  const deleted = [];
  for await (const { id, filename } of files.list({ limit: 2 })) {
    await files.delete(id);
    await expect(files.retrieve(id)).rejects.toThrow(NotFoundError);
    deleted.push(filename);
  }
  expect(deleted).toEqual([..."edcba"]);
});
