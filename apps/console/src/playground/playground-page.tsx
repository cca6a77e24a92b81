import { Button, Grid, Group, NativeSelect, Select, Stack, Tabs } from "@mantine/core";
import { getHotkeyHandler, type UseStorageReturnValue, useSessionStorage } from "@mantine/hooks";
import { dataOf, type JobRequest } from "@toolyard/client";
import type { ReactNode } from "react";
import { api, useAction } from "../api.ts";
import { Editor } from "../common/editor.tsx";
import { FilePicker } from "../common/file-picker.tsx";
import { useFields } from "../common/forms.tsx";
import { Empty, Loaded, Page, Problem, Section } from "../common/page.tsx";
import type { NamedFile } from "../common/produced.tsx";
import { Copy, TextBlock } from "../common/text.tsx";
import { Outcome } from "../executions/outcome.tsx";
import { useExecution } from "../executions/use-execution.ts";
import { usePublishedTools } from "../tools/tool.ts";
import { asCurl, asPython } from "./snippets.ts";

const EXAMPLE = `import matplotlib.pyplot as plt
import pandas as pd

sales = pd.Series({"North": 42, "South": 31, "West": 56})
print("Total:", sales.sum())
sales.plot.barh(title="Sales by region", figsize=(6, 2.6))
plt.show()
`;

/** Lasts through a reload and a look at another page, until the tab closes or the key changes. */
function useKept(key: string, defaultValue: string): UseStorageReturnValue<string> {
  return useSessionStorage({ key, defaultValue, getInitialValueInEffect: false });
}

export default function PlaygroundPage(): ReactNode {
  const [language, setLanguage] = useKept("playground-language", "python");
  const [code, setCode] = useKept("playground-code", EXAMPLE);
  const { values, bind, set } = useFields({
    tool: null as string | null,
    files: [] as NamedFile[],
  });
  const { tool, files } = values;
  const { tools, onSearchChange } = usePublishedTools("general_code");
  const job: JobRequest = {
    blocks: [{ language, code, tool: tool ?? undefined }],
    files: files.length > 0 ? files.map(({ id }) => id) : undefined,
  };
  const run = useAction(() => dataOf(api.POST("/v1/executions", { body: job })));
  const snippets = Object.entries({ curl: asCurl(job), Python: asPython(job) });

  const button = (
    <Button variant="filled" loading={run.isPending} onClick={() => run.mutate()}>
      Run
    </Button>
  );
  return (
    <Page title="Playground" about="Each run gets a fresh sandbox. Ctrl+Enter runs." actions={button}>
      <Grid>
        <Grid.Col span={{ base: 12, md: 6 }}>
          <Stack
            gap="sm"
            onKeyDownCapture={getHotkeyHandler([
              [
                "mod+Enter",
                (event) => {
                  event.stopPropagation();
                  run.mutate();
                },
              ],
            ])}
          >
            <Group grow>
              <NativeSelect
                label="Language"
                data={["python", "sh", "js", "ts"]}
                value={language}
                onChange={({ target }) => setLanguage(target.value)}
              />
              <Select
                label="General tool"
                placeholder="None"
                searchable
                clearable
                data={[...new Set([...(tool ? [tool] : []), ...tools.map(({ name }) => name)])]}
                onSearchChange={onSearchChange}
                {...bind("tool")}
              />
            </Group>
            <Editor label="Code" isPython={language === "python"} value={code} onChange={setCode} />
            <FilePicker files={files} onChange={(next) => set({ files: next })} />
          </Stack>
        </Grid.Col>
        <Grid.Col span={{ base: 12, md: 6 }}>
          <Stack>
            <Problem error={run.error} />
            {run.data ? (
              <Followed key={run.data.id} id={run.data.id} />
            ) : (
              <Empty title="Nothing has run yet">
                Output appears here as it is written, with charts, tables and files to download.
              </Empty>
            )}
            <Section title="The same request">
              <Tabs defaultValue="curl">
                <Tabs.List mb="xs">
                  {snippets.map(([name]) => (
                    <Tabs.Tab key={name} value={name}>
                      {name}
                    </Tabs.Tab>
                  ))}
                </Tabs.List>
                {snippets.map(([name, text]) => (
                  <Tabs.Panel key={name} value={name}>
                    <TextBlock label={`As ${name}`} hideLabel>
                      {text}
                    </TextBlock>
                    <Group mt="xs">
                      <Copy text={text}>{`Copy as ${name}`}</Copy>
                    </Group>
                  </Tabs.Panel>
                ))}
              </Tabs>
            </Section>
          </Stack>
        </Grid.Col>
      </Grid>
    </Page>
  );
}

function Followed({ id }: { id: string }): ReactNode {
  return <Loaded query={useExecution(id)}>{(execution) => <Outcome execution={execution} />}</Loaded>;
}
