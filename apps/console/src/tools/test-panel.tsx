import { Group, Text } from "@mantine/core";
import { type Answer, dataOf } from "@toolyard/client";
import { parseExact } from "@toolyard/exact-json";
import { type ReactNode, useState } from "react";
import { api, byId, useAction } from "../api.ts";
import { formatDuration } from "../common/format.ts";
import { Form, Submit } from "../common/forms.tsx";
import { Problem, Section, Status } from "../common/page.tsx";
import { TextBlock } from "../common/text.tsx";
import { ArgumentField, argumentsOf, type Schema, toJson } from "./schema-fields.tsx";
import type { Tool } from "./tool.ts";

export function TestPanel({ tool, isEdited }: { tool: Tool; isEdited: boolean }): ReactNode {
  const [typed, setTyped] = useState<Record<string, string>>({});
  const all = argumentsOf((tool.arg_schema ?? {}) as Schema, tool.argument_defaults);
  const test = useAction(async () => {
    const bodySerializer = (): string => `{"sample_input": ${toJson(all, typed)}}`;
    const json = await dataOf(
      api.POST("/v1/agents/tools/{id}/run", { ...byId(tool.id), body: {}, bodySerializer, parseAs: "text" }),
    );
    return { ...(JSON.parse(json) as Answer<"testTool">), output: (parseExact(json) as { output: unknown }).output };
  });
  const result = test.data;
  const faults = result?.validation.split("The input is not valid: ")[1]?.split("; ") ?? [];
  const faultOf = (name: string): string | undefined =>
    faults.find((it) => it.startsWith(`${name}: `))?.slice(name.length + 2);

  if (tool.schema_stale) {
    return (
      <Section title="2. Test">
        <Text size="sm" c="dimmed">
          After the build, a form made from the tool's Input appears here.
        </Text>
      </Section>
    );
  }
  return (
    <Section title="2. Test">
      <Form action={test}>
        {all.map((argument) => (
          <ArgumentField
            key={argument.name}
            argument={argument}
            value={typed[argument.name] ?? ""}
            error={faultOf(argument.name)}
            onChange={({ target }) => setTyped({ ...typed, [argument.name]: target.value })}
          />
        ))}
        <Submit action={test} disabled={isEdited}>
          Run test
        </Submit>
      </Form>
      <Problem error={test.error} />
      {result && (
        <>
          <Group gap="xs" fz="sm" role="status">
            <Status>{result.status}</Status> {formatDuration(result.duration_ms)}
          </Group>
          {result.error ? (
            <TextBlock label="Error">{result.error}</TextBlock>
          ) : (
            <TextBlock label="Output">{JSON.stringify(result.output, null, 2)}</TextBlock>
          )}
          {result.logs && <TextBlock label="Logs">{result.logs}</TextBlock>}
        </>
      )}
    </Section>
  );
}
