import { Button, Group, MultiSelect, NativeSelect, Paper, SimpleGrid, Stack } from "@mantine/core";
import { useQueries } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { byId, queryOptions, useQuery } from "../api.ts";
import { PageLink } from "../common/rows.tsx";
import { argumentsOf, type Schema } from "../tools/schema-fields.tsx";
import type { Attachment } from "./agent.ts";
import { ArgumentSource } from "./argument-source.tsx";

type Trigger = NonNullable<Attachment["system"]>["triggers"][number];

const INVOCATIONS = [
  { value: "model", label: "When the model calls it" },
  { value: "system", label: "On call events" },
];

const keyOf = ({ event, source_attachment_id }: Trigger): string =>
  JSON.stringify({ event, source_attachment_id: source_attachment_id ?? undefined });

interface Props {
  attachment: Attachment;
  all: Attachment[];
  onChange(next: Attachment): void;
  onRemove(): void;
}

export function AttachmentCard({ attachment, all, onChange, onRemove }: Props): ReactNode {
  const { tool_id, version, system } = attachment;
  const { data: versions = [] } = useQuery("get", "/v1/agents/tools/{id}/versions", byId(tool_id));
  const tools = useQueries({
    queries: all.map((it) => queryOptions("get", "/v1/agents/tools/{id}", byId(it.tool_id))),
  }).map(({ data }) => data);
  const tool = tools[all.indexOf(attachment)];
  const pinned = versions.find(({ version_number }) => version_number === version)?.snapshot_json;

  const triggers: [Trigger, string][] = [
    [{ event: "call_start" }, "The call starts"],
    [{ event: "first_user_message" }, "The first user message"],
    ...all.flatMap(({ attachment_id: source_attachment_id }, index): [Trigger, string][] =>
      all[index] === attachment || tools[index]?.tool_type !== "code"
        ? []
        : [
            [{ event: "tool_succeeded", source_attachment_id }, `${tools[index].name} succeeds`],
            [{ event: "tool_failed", source_attachment_id }, `${tools[index].name} fails`],
          ],
    ),
  ];
  const setInvocation = (isSystem: boolean): void =>
    onChange({
      ...attachment,
      invocation: isSystem ? "system" : "model",
      system: isSystem ? { triggers: [{ event: "call_start" }], arguments: [] } : null,
    });

  return (
    <Paper p="sm" role="group" aria-label={tool?.name}>
      <Stack gap="xs">
        <Group justify="space-between">
          <PageLink to={`/tools/${tool_id}`}>{tool?.name ?? tool_id}</PageLink>
          <Button size="xs" onClick={onRemove}>
            Detach
          </Button>
        </Group>
        <SimpleGrid cols={{ base: 1, sm: 2 }}>
          <NativeSelect
            label="Version"
            value={String(version)}
            data={versions.map((it) => ({
              value: String(it.version_number),
              label: `${it.version_number}${it.is_live ? " (live)" : ""}`,
            }))}
            onChange={({ target }) => onChange({ ...attachment, version: Number(target.value) })}
          />
          {tool?.tool_type === "code" && (
            <NativeSelect
              label="Runs"
              data={INVOCATIONS}
              value={attachment.invocation}
              onChange={({ target }) => setInvocation(target.value === "system")}
            />
          )}
        </SimpleGrid>
        {system && (
          <MultiSelect
            label="Events"
            data={triggers.map(([trigger, label]) => ({ value: keyOf(trigger), label }))}
            value={system.triggers.map(keyOf)}
            onChange={(keys) =>
              onChange({ ...attachment, system: { ...system, triggers: keys.map((key) => JSON.parse(key)) } })
            }
          />
        )}
        {argumentsOf((pinned?.argument_schema ?? {}) as Schema, pinned?.argument_defaults ?? {}).map((argument) => (
          <ArgumentSource key={argument.name} argument={argument} attachment={attachment} onChange={onChange} />
        ))}
      </Stack>
    </Paper>
  );
}
