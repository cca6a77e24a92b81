import { ok } from "node:assert/strict";
import { api, fenced, runCode } from "./api.ts";
import { upload } from "./files.ts";
import type { Stack } from "./stack.ts";
import { fileForm, SECRETS, TOOLS, typedSource, zipOf } from "./tools.ts";
import { until } from "./until.ts";

const greeter = (word: string) =>
  typedSource({
    prelude: "import os",
    input: "name: str",
    body: `return Output(value=f"${word} {input.name} {os.environ['TOKEN'].upper()}")`,
  });

/** Stores one of each kind of thing in a key's workspace, and gives their ids. The key needs every scope. */
export async function storeOneOfEach(stack: Stack, key: string) {
  const http = api(key, stack.urls.agent);
  const succeeded = ({ status, body }) => {
    ok(status < 300, `HTTP ${status}: ${JSON.stringify(body)}`);
    return body;
  };
  const post = async (path: string, payload?: unknown) => succeeded(await http.post(path, payload));

  const file = await upload("notes é.txt", "uploaded\n", { stack, key });
  const secret = await post(SECRETS, { name: "TOKEN", kind: "secret", value: "fake-secret-value" });

  const draft = { name: "greeter", tool_type: "code", code_src: greeter("Hello"), declared_secrets: ["TOKEN"] };
  const typedTool = (await post(TOOLS, draft)).id;
  for (const word of ["Hello", "Welcome"]) {
    succeeded(await http.patch(`${TOOLS}/${typedTool}`, { code_src: greeter(word) }));
    await post(`${TOOLS}/${typedTool}/introspect`);
    await post(`${TOOLS}/${typedTool}/run`, { sample_input: { name: "test" } });
    await post(`${TOOLS}/${typedTool}/publish`);
  }

  const shout = "import os\ndef shout(text):\n    return f\"{text} {os.environ['TOKEN']}\".upper()\n";
  const fields = { system_prompt: "Call shout(text).", declared_secrets: ["TOKEN"] };
  await post(`${TOOLS}/upload`, fileForm("shout.zip", zipOf({ "shout.py": shout }), fields));
  const generalTool = succeeded(await http.get(`${TOOLS}/shout`)).id;

  const tool_refs = [{ tool_id: typedTool, version: 1 }];
  const agent = (await post("/v1/agents", { name: "helper", system_prompt: "Help {{who}}.", tool_refs })).id;
  const call = (await post(`/v1/agents/${agent}/calls`, { arguments: { who: "Ada" } })).id;

  const code = 'open("made.txt", "w").write("produced"); print("ran")';
  const execution = (await post("/v1/executions", { blocks: [{ language: "python", code }], label: "sample" })).id;
  const history = async () => succeeded(await http.get("/v1/executions?label=sample")).data;
  await until(async () => (await history())[0]?.status === "succeeded");

  const container = (await post("/v1/containers", { name: "box", file_ids: [file] })).id;
  const script = fenced("mkdir out && echo saved > out/result.txt", "bash");
  ok((await runCode(script, { stack, key, container })).exitCode === 0);
  const containerFile = succeeded(await http.get(`/v1/containers/${container}/files`)).data[0].id;

  return { file, secret: secret.id, typedTool, generalTool, agent, call, execution, container, containerFile };
}

export type StoredIds = Awaited<ReturnType<typeof storeOneOfEach>>;
