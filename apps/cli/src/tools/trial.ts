/** Running a tool with arguments. A run that fails is thrown, with its reason. */
import type { Answer, Api } from "@toolyard/client";
import { note, printable } from "../client/terminal.ts";
import { followJob } from "../run/follow-job.ts";
import { isMapping, readExact } from "./exact-yaml.ts";
import { exactDataOf, type Tool } from "./remote-tool.ts";

type Arguments = Record<string, unknown>;
type RunResult = Answer<"testTool">;

export interface Trial {
  execution_id: string;
  /** What a typed tool returned, or a general one printed. */
  output: unknown;
}

export function readArguments(text: string): Arguments {
  const input = readExact(text, "--input");
  if (isMapping(input)) return input;
  throw new Error('--input must be a JSON object, such as {"name": "Ada"}.');
}

export async function typedTrial(call: Promise<{ data?: string }>): Promise<Trial> {
  const { status, output, logs, error, execution_id } = await exactDataOf<RunResult>(call);
  note(logs);
  if (status === "succeeded") return { execution_id, output };
  throw new Error(`The run ${status === "timed_out" ? "timed out" : "failed"}: ${error}`);
}

export function testDraft(api: Api, tool: Tool, input: Arguments | undefined): Promise<Trial> {
  if (tool.tool_type !== "code") return testGeneralDraft(api, tool.name, input);
  const request = { params: { path: { id: tool.id } }, body: { sample_input: input ?? {} } };
  return typedTrial(api.POST("/v1/agents/tools/{id}/run", { ...request, parseAs: "text" }));
}

/** Calls the tool's function with the input as keywords. Without an input, it only imports it. */
async function testGeneralDraft(api: Api, name: string, input: Arguments | undefined): Promise<Trial> {
  const call = `
import asyncio, inspect, json, sys
result = tool(**json.load(sys.stdin))
print(asyncio.run(result) if inspect.iscoroutine(result) else result)`;
  if (!input) note(`${name} has no sample_input, so it is imported and not called.`);
  const code = `from ${name} import ${name} as tool${input ? call : ""}`;
  const block = { language: "python", code, tool: `${name}@draft`, stdin: JSON.stringify(input) };
  let output = "";
  const { id, status, error } = await followJob(api, { blocks: [block] }, (text) => {
    output += text;
    process.stderr.write(printable(text));
  });
  if (status === "succeeded") return { execution_id: id, output };
  throw new Error(`The run ended as ${status}: ${error?.message ?? output.trim().split("\n").at(-1)}`);
}
