import assert from "node:assert/strict";
import type { Stack } from "../../tests/support/stack.ts";
import { invoke, publishTool } from "../tools.ts";
import type { Workload } from "./workload.ts";

const SOURCE = `from pydantic import BaseModel, Field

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

export function publishAddTax(stack: Stack): Promise<string> {
  return publishTool(stack, { name: "add_tax", code_src: SOURCE }, ARGUMENTS);
}

export async function invokeAddTax(stack: Stack, id: string): Promise<void> {
  assert.deepEqual(await invoke(stack, id, ARGUMENTS), EXPECTED);
}

/** `invoke`, and for the peers a script that validates the same input, calls the same handler and prints the same JSON. */
export const typedTool: Workload = {
  name: "typed tool",
  programs: [
    {
      code: `${SOURCE}\nprint(handler(Input.model_validate_json('${JSON.stringify(ARGUMENTS)}')).model_dump_json())`,
      expected: `${JSON.stringify(EXPECTED)}\n`,
    },
  ],
  async prepareToolyard(stack) {
    const id = await publishAddTax(stack);
    return () => invokeAddTax(stack, id);
  },
};
