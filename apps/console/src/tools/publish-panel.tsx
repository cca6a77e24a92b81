import { Button, List, Text } from "@mantine/core";
import { notifications } from "@mantine/notifications";
import { IconCircleCheckFilled, IconCircleDashed } from "@tabler/icons-react";
import { dataOf } from "@toolyard/client";
import type { ReactNode } from "react";
import { api, byId, useAction } from "../api.ts";
import { Problem, Section } from "../common/page.tsx";
import type { Tool } from "./tool.ts";

type Gate = Tool["gate_status"]["config_valid"];

function checklistOf({ gate_status: gates, tool_type }: Tool): [string, Gate][] {
  const { parse, models, schema, secrets_exist, secrets_granted } = gates.static;
  const first = (...all: Gate[]): Gate => all.find(({ passed }) => !passed) ?? (all[0] as Gate);
  const secrets: [string, Gate] = ["Its secrets exist and are granted", first(secrets_exist, secrets_granted)];
  if (tool_type !== "code")
    return [["The code imports", gates.content_current], ["It has a system prompt", gates.prompt_present], secrets];
  return [
    ["The dependencies are installed", gates.code_environment],
    ["The code and its schema are valid", first(parse, models, schema, gates.content_current, gates.config_valid)],
    secrets,
    ["A test of this draft has succeeded", gates.green_run],
  ];
}

export function PublishPanel({ tool, isEdited }: { tool: Tool; isEdited: boolean }): ReactNode {
  const checklist = checklistOf(tool);
  const isLive = tool.is_current_version && tool.live_version === tool.latest_version;
  const publish = useAction(async () => {
    const params = { path: { id: tool.id }, query: { expected_revision: tool.revision } };
    const { version_number } = await dataOf(api.POST("/v1/agents/tools/{id}/publish", { params }));
    notifications.show({ message: `Version ${version_number} is published.`, color: "green" });
  });
  const grant = useAction(() =>
    api.PATCH("/v1/agents/tools/{id}", {
      ...byId(tool.id),
      body: { declared_secrets: tool.declared_secrets, expected_revision: tool.revision },
    }),
  );
  const button = (
    <Button
      size="xs"
      variant="filled"
      disabled={isEdited || isLive || checklist.some(([, { passed }]) => !passed)}
      loading={publish.isPending}
      onClick={() => publish.mutate()}
    >
      {isLive && !isEdited ? "Published" : "Publish"}
    </Button>
  );
  return (
    <Section title={tool.tool_type === "code" ? "3. Publish" : "Publish"} actions={button}>
      <List size="sm" spacing={6} p={0}>
        {checklist.map(([label, { passed, detail }]) => (
          <List.Item
            key={label}
            icon={
              passed ? (
                <IconCircleCheckFilled size={18} color="var(--mantine-color-green-8)" role="img" aria-label="Passed" />
              ) : (
                <IconCircleDashed size={18} role="img" aria-label="Not passed" />
              )
            }
            styles={{ itemWrapper: { alignItems: "start" } }}
          >
            {label}
            <Text span display="block" size="xs" c="dimmed" lineClamp={3}>
              {detail}
            </Text>
          </List.Item>
        ))}
      </List>
      {!tool.gate_status.static.secrets_granted.passed && (
        <Button size="xs" onClick={() => grant.mutate()}>
          I have read this code: give it the secrets
        </Button>
      )}
      <Problem error={publish.error ?? grant.error} />
    </Section>
  );
}
