import { Button, Select, SimpleGrid, Text, Textarea, TextInput } from "@mantine/core";
import { randomId } from "@mantine/hooks";
import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link, useParams } from "wouter";
import { api, byId, queryClient, useAction } from "../api.ts";
import { useEditedRevision, useFields, useWarningBeforeLeaving } from "../common/forms.tsx";
import { LoadedPage, Page, Problem, Section } from "../common/page.tsx";
import { useScope } from "../shell/session.ts";
import { usePublishedTools } from "../tools/tool.ts";
import { type Agent, type Attachment, readAgent } from "./agent.ts";
import { AttachmentCard } from "./attachment-card.tsx";

export default function AgentPage(): ReactNode {
  const id = useParams().id ?? "";
  const query = useQuery({ queryKey: ["get", "agent", id], queryFn: () => readAgent(id) });
  return <LoadedPage query={query}>{(agent) => <AgentEditor agent={agent} />}</LoadedPage>;
}

function AgentEditor({ agent: { id, name, system_prompt, model, tool_refs, revision } }: { agent: Agent }): ReactNode {
  const save = useAction(async (): Promise<void> => {
    const body = { ...values, model: values.model || null, expected_revision: editedRevision.current };
    const { data } = await api.PATCH("/v1/agents/{id}", { ...byId(id), body });
    editedRevision.current = data?.revision ?? 0;
    await queryClient.invalidateQueries({ queryKey: ["get"] });
    forget(values);
  });
  const { values, bind, set, forget, isChanged, problem } = useFields(
    { name, system_prompt, model: model ?? "", tool_refs },
    save.error,
  );
  const editedRevision = useEditedRevision(revision, isChanged);
  const { tools, onSearchChange } = usePublishedTools();
  const canChat = useScope("chat");
  useWarningBeforeLeaving(isChanged);

  function attach(toolId: string | null): void {
    const tool = tools.find((it) => it.id === toolId);
    if (tool)
      set({
        tool_refs: [
          ...values.tool_refs,
          { attachment_id: randomId(""), tool_id: tool.id, version: tool.live_version, invocation: "model" },
        ],
      });
  }
  const replace = (index: number, ...next: Attachment[]): void =>
    set({ tool_refs: values.tool_refs.toSpliced(index, 1, ...next) });

  const actions = (
    <>
      {canChat && (
        <Button component={Link} href={`/chat?agent=${id}`}>
          Chat
        </Button>
      )}
      <Button variant="filled" disabled={!isChanged} loading={save.isPending} onClick={() => save.mutate()}>
        Save
      </Button>
    </>
  );
  return (
    <Page title={name} about="Agent" actions={actions}>
      {problem}
      <Section title="Instructions">
        <SimpleGrid cols={{ base: 1, sm: 2 }}>
          <TextInput label="Name" {...bind("name")} />
          <TextInput label="Model" placeholder="The server's default" {...bind("model")} />
        </SimpleGrid>
        <Textarea
          label="System prompt"
          description="{{name}} stands for one of a call's arguments."
          autosize
          minRows={3}
          {...bind("system_prompt")}
        />
      </Section>
      <Section title="Tools">
        {bind("tool_refs").error && <Problem error={save.error} />}
        {values.tool_refs.length === 0 && (
          <Text size="sm" c="dimmed">
            It has only the general tools that are enabled by default. Attach a published tool to give it more.
          </Text>
        )}
        {values.tool_refs.map((attachment, index) => (
          <AttachmentCard
            key={attachment.attachment_id}
            attachment={attachment}
            all={values.tool_refs}
            onChange={(next) => replace(index, next)}
            onRemove={() => replace(index)}
          />
        ))}
        <Select
          label="Attach a tool"
          placeholder="Search published tools"
          searchable
          value={null}
          nothingFoundMessage="No published tool matches"
          data={tools.map((it) => ({ value: it.id, label: it.name }))}
          onSearchChange={onSearchChange}
          onChange={attach}
        />
      </Section>
    </Page>
  );
}
