import { SimpleGrid, Stack, Text } from "@mantine/core";
import type { Execution, JobRequest } from "@toolyard/client";
import { isJson, parseExact } from "@toolyard/exact-json";
import type { ReactNode } from "react";
import { useParams } from "wouter";
import { formatDuration, formatSize, formatTime, millisecondsBetween } from "../common/format.ts";
import { Loaded, Page, Section } from "../common/page.tsx";
import { TextBlock } from "../common/text.tsx";
import { Outcome } from "./outcome.tsx";
import { useExecution } from "./use-execution.ts";

export default function ExecutionPage(): ReactNode {
  const id = useParams().id ?? "";
  return (
    <Page title="Execution" about={id}>
      <Loaded query={useExecution(id)}>
        {(execution) => (
          <>
            <Facts execution={execution} />
            <Outcome execution={execution} />
            {execution.job_json && <Sent json={execution.job_json} />}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Facts({
  execution: { queued_at, started_at, blocks, tools, pool, key_id, label, container },
}: {
  execution: Execution;
}): ReactNode {
  const facts = {
    Queued: formatTime(queued_at),
    Waited: started_at && formatDuration(millisecondsBetween(queued_at, started_at)),
    CPU: blocks.length > 0 && formatDuration(blocks.reduce((total, it) => total + it.cpu_ms, 0)),
    "Peak memory": blocks.length > 0 && formatSize(Math.max(...blocks.map((it) => it.peak_memory_bytes))),
    Pool: pool,
    Key: key_id,
    Tools: tools.map(({ name, version }) => `${name}@${version ?? "draft"}`).join(", "),
    Label: label,
    Container: container?.id,
  };
  return (
    <SimpleGrid component="dl" cols={{ base: 2, md: 4 }} m={0}>
      {Object.entries(facts).map(
        ([name, value]) =>
          value && (
            <Stack key={name} gap={0}>
              <Text component="dt" size="xs" c="dimmed">
                {name}
              </Text>
              <Text component="dd" size="sm">
                {value}
              </Text>
            </Stack>
          ),
      )}
    </SimpleGrid>
  );
}

/** A dead letter may be anything at all. */
function Sent({ json }: { json: string }): ReactNode {
  const job = isJson(json) ? (parseExact(json) as JobRequest | null) : null;
  const hasBlocks = Array.isArray(job?.blocks) && job.blocks.every((it) => typeof it?.code === "string");
  return (
    <Section title="Job">
      {hasBlocks ? (
        [...(job?.blocks ?? []).entries()].map(([place, { code }]) => (
          <TextBlock key={place} label={`Block ${place + 1}`}>
            {code}
          </TextBlock>
        ))
      ) : (
        <TextBlock label="As it was sent">{job ? JSON.stringify(job.call ?? job, null, 2) : json}</TextBlock>
      )}
    </Section>
  );
}
