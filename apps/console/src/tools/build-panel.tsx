import { Button, Text } from "@mantine/core";
import { buildTool } from "@toolyard/client";
import { type ReactNode, useState } from "react";
import { api, useAction } from "../api.ts";
import { Problem, Section } from "../common/page.tsx";
import { TextBlock } from "../common/text.tsx";
import type { Tool } from "./tool.ts";
import type { Draft } from "./use-draft.ts";

export function BuildPanel({ tool, draft: { fields, save } }: { tool: Tool; draft: Draft }): ReactNode {
  const [log, setLog] = useState("");
  const build = useAction(async () => {
    setLog("");
    if (fields.isChanged) await save.mutateAsync();
    await buildTool(api, tool.id, (text) => setLog((before) => before + text));
  });
  const isBuilt = !tool.schema_stale && !fields.isChanged;
  const button = (
    <Button size="xs" variant={isBuilt ? "default" : "filled"} loading={build.isPending} onClick={() => build.mutate()}>
      {fields.isChanged ? "Save and build" : "Build"}
    </Button>
  );
  return (
    <Section title="1. Build" actions={button}>
      <Text size="sm" c="dimmed" role="status">
        {isBuilt ? "This draft is built." : "Installs the pins, imports the code, and reads its models."}
      </Text>
      {log && <TextBlock label="Build log">{log}</TextBlock>}
      {build.error !== save.error && <Problem error={build.error} />}
    </Section>
  );
}
