/** What people and clients that come from h2oGPTe do. */
import { expect, test } from "vitest";
import { startAgents } from "../agents/scripted-agents.ts";
import { fenced, newAuthor, TOOLS, typedSource, zipOf } from "../support/index.ts";

const giving = (name: string, value: string) => `def ${name}():\n    return ${value}\n`;

test("the H2OGPTE class finds every field that it requires when it connects", async () => {
  const author = await newAuthor({ owner: "ann" });
  const { body } = await author.get("/rpc/meta");
  expect(body).toMatchObject({ version: "1.7.5", username: "ann", workspaces: [author.workspace] });
  const fields = `build email global_configs groups is_guest license_expired license_expiry_date permissions picture
    subject ui_config user_configs user_id username version workspaces`;
  expect(Object.keys(body).sort()).toEqual(fields.split(/\s+/));
  const interfaceFields = `chat_logo chat_name greeting logo primary_color public_mode show_eval show_extractors
    show_live_logs show_private_button show_workers_status`;
  expect(Object.keys(body.ui_config).sort()).toEqual(interfaceFields.split(/\s+/));
});

test("agent_tools takes h2oGPTe's built-in names, and its words for every tool that the key may use", async () => {
  const author = await newAuthor({ owner: "ann" });
  const colleague = await newAuthor({ owner: "bob", workspace: author.workspace });
  await author.addSecret("TOKEN", "a long value");
  await Promise.all([
    author.upload("plain.py", giving("plain", "1"), { system_prompt: "<plain>" }),
    author.upload("keyed.py", giving("keyed", "1"), { system_prompt: "<keyed>", declared_secrets: "TOKEN" }),
    author.published(typedSource(), { name: "typed" }),
  ]);
  await using agents = await startAgents(() => "Done.");
  async function offered(account, agent_tools) {
    await agents.chat(account, "Hello", { agent_tools });
    const { messages, tools = [] } = agents.asked.at(-1);
    const prompts = messages[0].content.match(/<(plain|keyed)>/g) ?? [];
    return [...prompts, ...tools.map((tool) => tool.function.name)];
  }
  expect(await offered(author, "auto")).toEqual([]);
  expect(await offered(author, ["python", "shell", "plain"])).toEqual(["<plain>"]);
  expect(await offered(author, "all")).toEqual(["<keyed>", "<plain>", "typed"]);
  expect(await offered(colleague, "any")).toEqual(["<plain>", "typed"]);
  expect((await agents.post(author, "Hello", { agent_tools: ["browser"] })).status).toBe(404);
});

test("a renamed tool's earlier version imports under the new name, unless it has a module of that name", async () => {
  const author = await newAuthor();
  const files = { "before.py": giving("before", "'first'"), "helper.py": "VALUE = 'its own'" };
  const [{ id }] = (await author.upload("before.zip", zipOf(files))).body.tools;
  await author.upload("before.py", giving("before", "'second'"), { replace: true });
  const printed = async (tool: string, module: string, expression: string) =>
    (await author.run(fenced(`# tool: ${tool}@1\nimport ${module}\nprint(${module}.${expression})`))).output;

  await author.patch(`${TOOLS}/${id}`, { name: "after" });
  expect(await printed("after", "after", "after()")).toBe("first\n");
  expect(await printed("after", "before", "before()")).toBe("first\n");
  expect(await printed(id, "before", "before()")).toBe("first\n");

  await author.patch(`${TOOLS}/${id}`, { name: "helper" });
  expect(await printed("helper", "helper", "VALUE")).toBe("its own\n");
});
