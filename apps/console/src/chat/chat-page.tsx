import { Button, Grid, MultiSelect, NativeSelect, Text, Textarea } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { useSearchParams } from "wouter";
import { useAgents } from "../agents/use-agents.ts";
import { useQuery } from "../api.ts";
import { useFields } from "../common/forms.tsx";
import { Page, Section } from "../common/page.tsx";
import { useScope } from "../shell/session.ts";
import { KINDS, type ToolRow, usePublishedTools } from "../tools/tool.ts";
import { Conversation } from "./conversation.tsx";
import type { ChatSettings } from "./use-chat.ts";

const BUILDER = "tool_builder";

export default function ChatPage(): ReactNode {
  const [search] = useSearchParams();
  const [chats, setChats] = useState(0);
  const { values, bind } = useFields({
    agent: search.get("agent") ?? "",
    kind: "general_code" as ToolRow["tool_type"],
    tools: [] as string[],
    variables: "",
  });
  const { data: agents = [] } = useAgents();
  const { tools, onSearchChange } = usePublishedTools();
  const { data: defaults = [] } = useQuery("get", "/v1/agents/tools", {
    params: { query: { tool_type: "general_code", published: "true", enable_by_default: "true" } },
  });
  const isBuilder = values.agent === BUILDER;

  const variables = Object.fromEntries(
    [...values.variables.matchAll(/^\s*(\w+)\s*=\s*(.*)$/gm)].map(([, name = "", value = ""]) => [name, value]),
  );
  const settings: ChatSettings = isBuilder
    ? { agent_type: BUILDER, tool_type: values.kind }
    : { agent_tools: values.tools, agent: values.agent ? { id: values.agent, arguments: variables } : undefined };
  const choices = [
    { value: "", label: "General" },
    ...(useScope("configure") ? [{ value: BUILDER, label: "Tool Builder" }] : []),
    ...agents.map(({ id, name }) => ({ value: id, label: name })),
  ];
  // A link can name an agent that is gone, and the list would then show General while the chat asks for that agent.
  if (!choices.some(({ value }) => value === values.agent)) choices.push({ value: values.agent, label: values.agent });

  return (
    <Page
      title="Chat"
      about="A model that runs code and uses your tools."
      actions={<Button onClick={() => setChats(chats + 1)}>New chat</Button>}
    >
      <Grid>
        <Grid.Col span={{ base: 12, md: 4 }} order={{ md: 2 }}>
          <Section title="Set-up">
            <NativeSelect
              label="Agent"
              description="Choosing another starts a new chat."
              data={choices}
              {...bind("agent")}
            />
            {isBuilder ? (
              <NativeSelect
                label="Kind of tool"
                data={Object.entries(KINDS).map(([value, label]) => ({ value, label }))}
                {...bind("kind")}
              />
            ) : (
              <MultiSelect
                label="Tools"
                description="Beside the agent's own."
                searchable
                nothingFoundMessage="No published tool matches"
                data={[...new Set([...values.tools, ...tools.map(({ name }) => name)])]}
                onSearchChange={onSearchChange}
                {...bind("tools")}
              />
            )}
            {!isBuilder && defaults.length > 0 && (
              <Text size="xs" c="dimmed">
                Enabled by default: {defaults.map(({ name }) => name).join(", ")}
              </Text>
            )}
            {settings.agent && (
              <Textarea
                label="Call arguments"
                description="One name=value on each line, read when the call starts."
                autosize
                {...bind("variables")}
              />
            )}
          </Section>
        </Grid.Col>
        <Grid.Col span={{ base: 12, md: 8 }} order={{ md: 1 }}>
          <Conversation key={`${values.agent}/${chats}`} settings={settings} />
        </Grid.Col>
      </Grid>
    </Page>
  );
}
