/** Each scenario throws if it did not work. It judges by what ran and what was made, since a model may only claim it. */
import { ok } from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { unzipSync } from "fflate";
import { ROOT } from "../../scripts/set-up/launch.js";
import { fenced, TOOLS, typedSource } from "../support/index.ts";

/** Not drafted, because the model would first spend minutes on improving it. */
const DECK_PROMPT = `<brand_deck>
Makes a PowerPoint deck. Write a block like this one, with the user's values. Keep its header comments.

${fenced(`# execution: true
# tool: brand_deck
from brand_deck import brand_deck

print(brand_deck("Spring plan", [{"heading": "Hiring", "bullets": ["Two engineers", "One designer"]}]))`)}
</brand_deck>`;

function bodyOf({ status, body }) {
  ok(status < 300, `HTTP ${status}: ${JSON.stringify(body)}`);
  return body;
}

function outputsOf({ steps }, type: string): string {
  const ran = steps.filter((step) => step.type === type);
  ok(ran.length > 0, type === "code" ? "no code ran" : "no function was called");
  const succeeded = ran.filter(({ status }) => status === "succeeded");
  ok(succeeded.length > 0, `every step failed, the last with: ${ran.at(-1).output.trim().split("\n").at(-1)}`);
  return succeeded.map(({ output }) => output).join("\n");
}

function mustSay({ content, finish_reason }, value: string) {
  ok(content.replaceAll(",", "").includes(value), `the answer lacks ${value}`);
  ok(finish_reason === "stop", "the model did not come to an end");
}

/** The model wrote the draft's test too, so the scenarios go on to try an input that it has not seen. */
async function build({ author, chat }, tool_type: string, description: string) {
  const { tool, steps } = await chat(description, { agent_type: "tool_builder", tool_type });
  const last = steps.at(-1);
  ok(tool?.passed, `the last ${last?.type} failed with: ${last?.output.trim().split("\n").at(-1)}`);
  bodyOf(await author.post(`${TOOLS}/${tool.id}/publish`));
  return tool;
}

export const scenarios = {
  async arithmetic({ chat }) {
    const answer = await chat("What is 48271 times 69621? Run code to find out.");
    const product = String(48271 * 69621);
    ok(outputsOf(answer, "code").includes(product), "the code did not print the product");
    mustSay(answer, product);
  },

  async file({ chat, read }) {
    const answer = await chat("Make a file squares.txt with the squares of 1 to 5, one on each line.");
    outputsOf(answer, "code");
    const text = String(await read(answer, /^squares\.txt$/));
    ok(text.trim() === "1\n4\n9\n16\n25", `the file holds ${JSON.stringify(text)}`);
  },

  async deck({ author, chat, read }) {
    const source = await readFile(join(ROOT, "examples/tools/brand_deck.py"));
    bodyOf(await author.upload("brand_deck.py", source, { system_prompt: DECK_PROMPT }));
    const request = "Make a deck about our third quarter: sales are up 12%, and we opened in Lisbon.";
    const answer = await chat(request, { agent_tools: ["brand_deck"] });
    outputsOf(answer, "code");
    const parts = unzipSync(await read(answer, /\.pptx$/), { filter: ({ name }) => name.startsWith("ppt/slides/") });
    const slides = String(Buffer.concat(Object.values(parts)));
    ok(slides.includes("0B4F4A"), "the deck lacks the tool's colours");
    ok(slides.includes("12%") && slides.includes("Lisbon"), "the deck lacks the request's facts");
  },

  async "typed-tool"({ author, chat }) {
    const source = typedSource({
      input: 'item: str = Field(description="The item\'s name")',
      output: "in_stock: int",
      body: 'return Output(in_stock=7342 if "kettle" in input.item.lower() else 0)',
    });
    const fields = { name: "count_stock", description: "Says how many of an item are in stock" };
    const tool = await author.published(source, fields, { item: "kettle" });
    bodyOf(await author.post("/v1/agents", { name: "clerk", tool_refs: [{ tool_id: tool.id }] }));
    const answer = await chat("How many kettles are in stock?", { agent_id: "clerk" });
    ok(outputsOf(answer, "call").includes("7342"), "the tool was asked about another item");
    mustSay(answer, "7342");
    ok(!answer.content.includes("in_stock"), "the answer only repeats the tool's JSON");
  },

  async "call-start"({ author, chat }) {
    const source = typedSource({ output: "loyalty_points: int", body: "return Output(loyalty_points=5819)" });
    const tool = await author.published(source, { name: "look_up_customer" });
    const attachment = { tool_id: tool.id, invocation: "system", system: { triggers: [{ event: "call_start" }] } };
    bodyOf(await author.post("/v1/agents", { name: "clerk", tool_refs: [attachment] }));
    const call = bodyOf(await author.post("/v1/agents/clerk/calls", {}));
    mustSay(await chat("How many loyalty points do I have?", { call_id: call.id }), "5819");
  },

  async "build-general"(setup) {
    const description = "A tool count_vowels(text) that returns how many of the letters a, e, i, o and u a text has.";
    const { name } = await build(setup, "general_code", description);
    const code = `# tool: ${name}\nfrom ${name} import count_vowels\nprint(count_vowels("sequoia trees"))`;
    const { output } = await setup.author.run(fenced(code));
    ok(output.trim() === "7", `it passed its own test, but then gave ${output}`);
  },

  async "build-typed"(setup) {
    const description = "A tool that converts a temperature. Its input is `celsius`, and its output is `fahrenheit`.";
    const { id } = await build(setup, "code", description);
    const { output, error } = await setup.author.invoke(id, { celsius: 85 });
    ok(
      Math.abs(output?.fahrenheit - 185) < 1e-6,
      `it passed its own test, but then gave ${error ?? JSON.stringify(output)}`,
    );
  },
};
