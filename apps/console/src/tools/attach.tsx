import { Autocomplete } from "@mantine/core";
import { modals } from "@mantine/modals";
import { dataOf } from "@toolyard/client";
import type { ReactNode } from "react";
import { useLocation } from "wouter";
import { readAgent } from "../agents/agent.ts";
import { useAgents } from "../agents/use-agents.ts";
import { api, byId, useAction } from "../api.ts";
import { Form, Submit, useFields } from "../common/forms.tsx";
import type { Tool } from "./tool.ts";

export function AttachToAgent({ tool }: { tool: Tool }): ReactNode {
  const [, go] = useLocation();
  const { data: agents = [] } = useAgents();
  const attach = useAction(async (): Promise<void> => {
    const name = values.name.trim();
    const { id } = agents.find((it) => it.name === name) ?? (await dataOf(api.POST("/v1/agents", { body: { name } })));
    const { tool_refs, revision } = await readAgent(id);
    // An agent that has the tool already moves on to this version.
    const others = tool_refs.map((it) => (it.tool_id === tool.id ? { ...it, version: tool.live_version } : it));
    const added = tool_refs.some((it) => it.tool_id === tool.id)
      ? []
      : [{ tool_id: tool.id, version: tool.live_version }];
    await api.PATCH("/v1/agents/{id}", {
      ...byId(id),
      body: { tool_refs: [...others, ...added], expected_revision: revision },
    });
    modals.closeAll();
    go(`/agents/${id}`);
  });
  const { values, bind, problem } = useFields({ name: "" }, attach.error);
  return (
    <Form action={attach}>
      <Autocomplete
        label="Agent"
        description="Pick one, or type a name to make a new one."
        required
        data-autofocus
        data={agents.map(({ name }) => name)}
        {...bind("name")}
      />
      {problem}
      <Submit action={attach}>Attach</Submit>
    </Form>
  );
}
