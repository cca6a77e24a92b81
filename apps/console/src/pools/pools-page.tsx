import "@mantine/charts/styles.css";
import { LineChart } from "@mantine/charts";
import { Button, SimpleGrid, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { api, byId, useAction } from "../api.ts";
import { formatSize } from "../common/format.ts";
import { confirmFirst } from "../common/forms.tsx";
import { Empty, Loaded, Page, Problem, Section, Status } from "../common/page.tsx";
import { Rows } from "../common/rows.tsx";
import { type Sample, usePools, type Watched } from "./use-samples.ts";

const COLORS = ["indigo.5", "orange.6"];

export default function PoolsPage(): ReactNode {
  return (
    <Page title="Pools" about="Executors that share a queue. The charts fill while this page is open.">
      <Loaded query={usePools()}>
        {(pools) =>
          pools.length > 0 ? (
            pools.map((pool) => <PoolSection key={pool.name} pool={pool} />)
          ) : (
            <Empty title="No pool has an executor">Start one with `toolyard serve execution`.</Empty>
          )
        }
      </Loaded>
    </Page>
  );
}

function PoolSection({ pool: { name, limits, executors = [], samples } }: { pool: Watched }): ReactNode {
  const resume = useAction((id: string) => api.POST("/v1/executors/{id}/resume", byId(id)));
  const isLast = executors.filter(({ accepting }) => accepting).length === 1;
  const consequence = `It finishes its jobs and takes no more. Its containers lose their variables.${isLast ? " It is the pool's last, so new jobs will be refused." : ""}`;
  return (
    <Section title={name}>
      <Text size="sm" c="dimmed">
        {limits
          ? `A job may use ${formatSize(limits.memory_bytes)} of memory, ${limits.processes} processes and a folder of ${formatSize(limits.folder_bytes)}.`
          : "It has no executor."}
      </Text>
      <SimpleGrid cols={{ base: 1, md: 3 }} spacing="xl">
        <Chart title="Queue depth" samples={samples} series={["Queued"]} />
        <Chart title="Load" samples={samples} series={["Running"]} />
        <Chart title="This workspace's median latency" samples={samples} series={["Waited", "Ran"]} unit=" ms" />
      </SimpleGrid>
      <Problem error={resume.error} />
      <Rows
        label={`Executors of ${name}`}
        rows={executors}
        columns={{
          executor: ({ id }) => id,
          host: ({ host }) => host,
          state: ({ accepting }) => <Status>{accepting ? "accepting" : "draining"}</Status>,
          jobs: ({ running_jobs, max_jobs }) => `${running_jobs} of ${max_jobs}`,
          actions: ({ id, accepting }) => (
            <Button
              size="xs"
              onClick={() =>
                accepting
                  ? confirmFirst({
                      verb: "Drain",
                      name: id,
                      consequence,
                      act: () => api.POST("/v1/executors/{id}/drain", byId(id)),
                    })
                  : resume.mutate(id)
              }
            >
              {accepting ? "Drain" : "Resume"}
            </Button>
          ),
        }}
      />
    </Section>
  );
}

function Chart({
  title,
  samples,
  series,
  unit = "",
}: {
  title: string;
  samples: Sample[];
  series: Exclude<keyof Sample, "time">[];
  unit?: string;
}): ReactNode {
  const latest = samples.at(-1);
  return (
    <Stack gap={2} miw={0}>
      <Text size="sm" fw={600}>
        {title}
      </Text>
      <Text size="xs" c="dimmed" mb="xs">
        {series.map((name, index) => (
          <span key={name}>
            <Text span inherit c={COLORS[index]} aria-hidden>
              ●{" "}
            </Text>
            {name}: {latest?.[name] === null ? "no recent jobs" : `${latest?.[name]}${unit}`}{" "}
          </span>
        ))}
      </Text>
      <LineChart
        h={150}
        data={samples}
        dataKey="time"
        series={series.map((name, index) => ({ name, color: COLORS[index] }))}
        unit={unit}
        curveType="linear"
        connectNulls={false}
        dotProps={{ r: 1.5 }}
        yAxisProps={{ allowDecimals: false, width: unit ? 64 : 32 }}
        xAxisProps={{ minTickGap: 60 }}
      />
    </Stack>
  );
}
