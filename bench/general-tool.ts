import assert from "node:assert/strict";
import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Stack } from "../tests/support/stack.ts";
import type { Contender } from "./measure.ts";
import type { Runner } from "./runners.ts";

const TOOL = join(import.meta.dirname, "../examples/tools/brand_deck.py");
const BLOCK = `# tool: brand_deck
from brand_deck import brand_deck
slides = [{"heading": f"Quarter {number}", "bullets": ["Revenue grew", "Costs fell"]} for number in (1, 2)]
print(open(brand_deck("Review", slides), "rb").read(2))`;

/** The same block for each runner. A new process finds the tool beside its script. */
export async function generalToolContenders(
  stack: Stack,
  runners: Record<string, Runner>,
  folder: string,
): Promise<Contender[]> {
  copyFileSync(TOOL, join(folder, "brand_deck.py"));
  const body = new FormData();
  body.set("file", new File([readFileSync(TOOL)], "brand_deck.py"));
  body.set("generate_prompt", "true");
  const headers = { authorization: `Bearer ${stack.adminKey}` };
  assert.equal(
    (await fetch(`${stack.urls.agent}/v1/agents/tools/upload`, { method: "POST", headers, body })).status,
    201,
  );
  return Object.entries(runners).map(([name, run]) => ({
    name,
    call: async () => assert.equal(await run(BLOCK), "b'PK'\n"),
  }));
}
