import { Accordion, Badge, Group, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { formatDuration } from "../common/format.ts";
import { Status } from "../common/page.tsx";
import { PageLink } from "../common/rows.tsx";
import { TextBlock } from "../common/text.tsx";
import type { Step } from "./use-chat.ts";

const WORDS: Record<Step["type"], [title: string, input: string]> = {
  code: ["Code", "Code"],
  call: ["Call", "Arguments"],
  build: ["Build", "Proposal"],
  prompt: ["Drafting the prompt", "Purpose"],
  test: ["Test", "Input"],
};

export function Steps({ steps, isOver }: { steps: Step[]; isOver: boolean }): ReactNode {
  if (steps.length === 0) return null;
  return (
    <Accordion variant="contained" chevronPosition="left">
      <Accordion.Item value="steps">
        <Accordion.Control fz="sm">
          <Text span size="sm">
            Steps ({steps.length})
          </Text>
        </Accordion.Control>
        <Accordion.Panel>
          <Stack gap="lg">
            {steps.map(({ id, type, tool, event, status, input, output, duration_ms, execution_id }) => (
              <Stack key={id} gap="xs">
                <Group gap="xs" fz="sm">
                  <Text size="sm" fw={600}>
                    {[WORDS[type][0], tool].filter(Boolean).join(": ")}
                  </Text>
                  {event && <Badge>on {event}</Badge>}
                  <Status>{status === "running" && isOver ? "stopped" : status}</Status>
                  {status !== "running" && formatDuration(duration_ms)}
                  {execution_id && (
                    <PageLink to={`/executions/${execution_id}`} inNewTab>
                      Execution
                    </PageLink>
                  )}
                </Group>
                <TextBlock label={WORDS[type][1]}>{input}</TextBlock>
                {output && <TextBlock label="Output">{output}</TextBlock>}
              </Stack>
            ))}
          </Stack>
        </Accordion.Panel>
      </Accordion.Item>
    </Accordion>
  );
}
