import { Alert, Button, Grid, Group, Stack, Tabs, Textarea } from "@mantine/core";
import { modals } from "@mantine/modals";
import type { ReactNode } from "react";
import { useLocation, useParams } from "wouter";
import { byId, useQuery } from "../api.ts";
import { Editor } from "../common/editor.tsx";
import { useWarningBeforeLeaving } from "../common/forms.tsx";
import { LoadedPage, Page, Status } from "../common/page.tsx";
import { useSession } from "../shell/session.ts";
import { AttachToAgent } from "./attach.tsx";
import { BuildPanel } from "./build-panel.tsx";
import { PublishPanel } from "./publish-panel.tsx";
import { ToolSettings } from "./settings.tsx";
import { TestPanel } from "./test-panel.tsx";
import { askToDelete, KINDS, sourceLink, statusOf, type Tool } from "./tool.ts";
import { useDraft } from "./use-draft.ts";
import { Versions } from "./versions.tsx";

export default function ToolPage(): ReactNode {
  const query = useQuery("get", "/v1/agents/tools/{id}", byId(useParams().id ?? ""));
  return <LoadedPage query={query}>{(tool) => <ToolEditor tool={tool} />}</LoadedPage>;
}

function ToolEditor({ tool }: { tool: Tool }): ReactNode {
  const [, go] = useLocation();
  const draft = useDraft(tool);
  const { fields, save } = draft;
  const isTyped = tool.tool_type === "code";
  const isOwn = useSession()?.owner === tool.owner;
  useWarningBeforeLeaving(fields.isChanged);

  const about = (
    <Group gap="xs">
      {KINDS[tool.tool_type]} tool <Status>{statusOf(tool)}</Status>
    </Group>
  );
  const actions = (
    <>
      {isOwn && (
        <Button component="a" {...sourceLink(tool)}>
          Download
        </Button>
      )}
      <Button onClick={() => askToDelete(tool, () => go("/tools"))}>Delete</Button>
      <Button
        disabled={!tool.live_version}
        onClick={() =>
          modals.open({ title: `Attach version ${tool.live_version}`, children: <AttachToAgent tool={tool} /> })
        }
      >
        Attach to an agent
      </Button>
      <Button variant="filled" disabled={!fields.isChanged} loading={save.isPending} onClick={() => save.mutate()}>
        Save
      </Button>
    </>
  );

  return (
    <Page title={tool.name} about={about} actions={actions}>
      {fields.problem}
      <Tabs defaultValue="draft" keepMounted={false}>
        <Tabs.List mb="md">
          <Tabs.Tab value="draft">Draft</Tabs.Tab>
          <Tabs.Tab value="versions">Versions</Tabs.Tab>
        </Tabs.List>
        <Tabs.Panel value="draft">
          <Grid>
            <Grid.Col span={{ base: 12, lg: 7 }}>
              <Stack>
                {tool.warnings.map((warning) => (
                  <Alert key={warning} color="yellow">
                    {warning}
                  </Alert>
                ))}
                {tool.code_src === null ? (
                  <Alert>
                    The code of {tool.filename} is not shown: it is a ZIP, or someone else's. To change it, add the tool
                    again and replace this one.
                  </Alert>
                ) : (
                  <Editor label="Code" {...fields.bind("code_src")} />
                )}
                {!isTyped && (
                  <Textarea
                    label="System prompt"
                    autosize
                    maxRows={20}
                    styles={{ input: { fontFamily: "monospace" } }}
                    {...fields.bind("system_prompt")}
                  />
                )}
                {isTyped && <ToolSettings fields={fields} isTyped />}
              </Stack>
            </Grid.Col>
            <Grid.Col span={{ base: 12, lg: 5 }}>
              <Stack>
                {isTyped ? (
                  <>
                    <BuildPanel tool={tool} draft={draft} />
                    <TestPanel tool={tool} isEdited={fields.isChanged} />
                  </>
                ) : (
                  <ToolSettings fields={fields} isTyped={false} />
                )}
                <PublishPanel tool={tool} isEdited={fields.isChanged} />
              </Stack>
            </Grid.Col>
          </Grid>
        </Tabs.Panel>
        <Tabs.Panel value="versions">
          <Versions tool={tool} />
        </Tabs.Panel>
      </Tabs>
    </Page>
  );
}
