import assert from "node:assert/strict";
import type { Stack } from "../tests/support/stack.ts";
import { postJson } from "./http.ts";
import type { Contender } from "./measure.ts";
import type { Runner } from "./runners.ts";

export const SOURCE = `from pydantic import BaseModel, Field

class Input(BaseModel):
    net: float = Field(ge=0)
    rate: float = Field(ge=0, le=100)

class Output(BaseModel):
    tax: float
    gross: float

def handler(input: Input) -> Output:
    tax = round(input.net * input.rate / 100, 2)
    return Output(tax=tax, gross=input.net + tax)
`;
export const ARGUMENTS = { net: 250, rate: 19 };
export const EXPECTED = { tax: 47.5, gross: 297.5 };

/** Creates, builds, tests and publishes a tool, and gives its URL. */
export async function publishTool({ urls, adminKey }: Stack, fields: object, sample_input: object): Promise<string> {
  const tools = `${urls.agent}/v1/agents/tools`;
  const { id } = await postJson<{ id: string }>(tools, adminKey, { tool_type: "code", ...fields });
  for (const [step, body] of Object.entries({ introspect: {}, run: { sample_input }, publish: {} })) {
    await postJson(`${tools}/${id}/${step}`, adminKey, body);
  }
  return `${tools}/${id}`;
}

/** `invoke`, and a script that validates the same input, calls the same handler and prints the same JSON. */
export async function typedToolContenders(stack: Stack, newProcess: Runner): Promise<Contender[]> {
  const url = await publishTool(stack, { name: "add_tax", code_src: SOURCE }, ARGUMENTS);
  const script = `${SOURCE}\nprint(handler(Input.model_validate_json('${JSON.stringify(ARGUMENTS)}')).model_dump_json())`;
  const invoke = (): Promise<{ output: unknown }> =>
    postJson(`${url}/invoke`, stack.adminKey, { arguments: ARGUMENTS });
  return [
    { name: "toolyard", call: async () => assert.deepEqual((await invoke()).output, EXPECTED) },
    { name: "new process", call: async () => assert.deepEqual(JSON.parse(await newProcess(script)), EXPECTED) },
  ];
}
