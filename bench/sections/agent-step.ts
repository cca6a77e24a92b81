import assert from "node:assert/strict";
import { startModelServer } from "../../tests/support/model-server.ts";
import { startStack } from "../../tests/support/stack.ts";
import { postJson } from "../http.ts";
import { compareLatencies, type LatencyRow } from "../measure.ts";
import type { Pace } from "../pace.ts";
import { figure, printLatencies } from "../report/table.ts";
import { untilQuiet } from "../usage.ts";
import { ARGUMENTS, EXPECTED, publishAddTax } from "../workloads/typed-tool.ts";

export interface AgentStep {
  chats: LatencyRow[];
  furtherStepMs: number;
}

const STEPS = 5;

/** With a model that answers at once, a chat's time is the platform's: its own turns, the tool and keeping the steps. */
export async function agentStep(pace: Pace): Promise<AgentStep> {
  using model = await startModelServer(({ messages }) =>
    messages.filter(({ role }) => role === "tool").length < Number(messages[1]?.content)
      ? { calls: [["add_tax", ARGUMENTS]] }
      : "Done.",
  );
  await using stack = await startStack(model.settings);
  await publishAddTax(stack);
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
  await untilQuiet(stack.pid);
  const chats = await compareLatencies(
    [1, STEPS].map((steps) => ({ name: `A chat of ${steps}`, call: chatOf(steps) })),
    { ...pace, warmUpMs: 4 * pace.warmUpMs, latencyMs: pace.latencyMs / 2 },
  );
  const [one = 0, many = 0] = chats.map(({ medianMs }) => medianMs);
  const furtherStepMs = (many - one) / (STEPS - 1);
  printLatencies("agent step: calls of a typed tool", chats);
  console.log(`\nEach further step: ${figure(furtherStepMs)} ms.`);
  return { chats, furtherStepMs };
}
