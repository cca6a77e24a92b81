import { Alert, Button, Group } from "@mantine/core";
import type { Execution } from "@toolyard/client";
import type { ReactNode } from "react";
import { api, byId, useAction } from "../api.ts";
import { formatDuration, millisecondsBetween } from "../common/format.ts";
import { Problem, Section, Status } from "../common/page.tsx";
import { Produced } from "../common/produced.tsx";
import { TextBlock } from "../common/text.tsx";

export function Outcome({ execution }: { execution: Execution }): ReactNode {
  const { id, status, exit_code, started_at, finished_at, output, result_json, cases = [] } = execution;
  const cancel = useAction(() => api.POST("/v1/executions/{id}/cancel", byId(id)));
  const fault = execution.error ?? execution.problem;
  const summary = (
    <Group gap="xs" fz="sm" role="status">
      <Status>{status}</Status>
      {exit_code !== null && `Exit code ${exit_code}, ${formatDuration(millisecondsBetween(started_at, finished_at))}`}
      {!finished_at && (
        <Button size="xs" loading={cancel.isPending} onClick={() => cancel.mutate()}>
          Cancel
        </Button>
      )}
    </Group>
  );
  return (
    <Section title="Result" actions={summary}>
      <Problem error={cancel.error} />
      {fault && (
        <Alert color="red" style={{ whiteSpace: "pre-wrap" }}>
          {fault.message}
        </Alert>
      )}
      {result_json && <TextBlock label="Returned">{result_json}</TextBlock>}
      {output && <TextBlock label="Output">{output}</TextBlock>}
      {[...cases.entries()].map(([place, it]) => (
        <TextBlock key={place} label={`Case ${place + 1}: ${it.status}`}>
          {it.output}
        </TextBlock>
      ))}
      <Produced files={execution.files} results={execution.results} />
    </Section>
  );
}
