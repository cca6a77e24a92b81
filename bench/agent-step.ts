import assert from "node:assert/strict";
import { startModelServer } from "../tests/support/model-server.ts";
import { startStack } from "../tests/support/stack.ts";
import { postJson } from "./http.ts";
import { latencies, quantile } from "./measure.ts";
import { ARGUMENTS, EXPECTED, publishTool, SOURCE } from "./typed-tool.ts";

const STEPS = 5;

/** With a model that answers at once, a chat's time is the platform's: its own turns, the tool and keeping the steps. */
export async function reportAgentStep(): Promise<void> {
  using model = await startModelServer(({ messages }) =>
    messages.filter(({ role }) => role === "tool").length < Number(messages[1]?.content)
      ? { calls: [["add_tax", ARGUMENTS]] }
      : "Done.",
  );
  await using stack = await startStack(model.settings);
  await publishTool(stack, { name: "add_tax", code_src: SOURCE }, ARGUMENTS);
  await postJson(`${stack.urls.agent}/v1/agents`, stack.adminKey, {
    name: "clerk",
    tool_refs: [{ tool_id: "add_tax" }],
  });

  const chatOf = (steps: number) => async (): Promise<void> => {
    const request = { use_agent: true, agent_id: "clerk", messages: [{ role: "user", content: String(steps) }] };
    const { usage } = await postJson<{ usage: { steps: { output: string }[] } }>(
      `${stack.urls.agent}/v1/chat/completions`,
      stack.adminKey,
      request,
    );
    assert.deepEqual(
      usage.steps.map(({ output }) => JSON.parse(output)),
      Array(steps).fill(EXPECTED),
    );
  };
  const samples = await latencies([1, STEPS].map((steps) => ({ name: `${steps} steps`, call: chatOf(steps) })));
  const [one = 0, many = 0] = samples.map((it) => quantile(it, 0.5));
  const further = (many - one) / (STEPS - 1);
  console.log(
    `\nAn agent chat with one call of a typed tool: ${one.toFixed(1)} ms; each further step: ${further.toFixed(1)} ms`,
  );
}
