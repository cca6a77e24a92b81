import { Button, Code, Group, NativeSelect, TextInput } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData } from "@tanstack/react-query";
import type { Execution } from "@toolyard/client";
import type { ReactNode } from "react";
import { api, byId, PAGED, useAction, useInfiniteQuery } from "../api.ts";
import { useFilters } from "../common/filters.ts";
import { formatDuration, formatTime, millisecondsBetween } from "../common/format.ts";
import { Empty, Loaded, Page, Problem, Status } from "../common/page.tsx";
import { More, PageLink, Rows } from "../common/rows.tsx";
import { TYPING_PAUSE_MS } from "../tools/tool.ts";

const STATUSES: Execution["status"][] = ["queued", "running", "succeeded", "failed", "timed_out", "cancelled", "lost"];
const REFRESH_MS = 3000;

export default function ExecutionsPage(): ReactNode {
  const { values, bind, isFiltered } = useFilters("status", "tool", "label", "pool");
  const [filter] = useDebouncedValue(
    JSON.stringify(Object.entries(values).filter(([, value]) => value)),
    TYPING_PAUSE_MS,
  );
  const query = useInfiniteQuery(
    "get",
    "/v1/executions",
    { params: { query: { ...Object.fromEntries(JSON.parse(filter)), limit: 50 } } },
    // Every page would be fetched again, so only the first is kept fresh.
    {
      ...PAGED,
      placeholderData: keepPreviousData,
      refetchInterval: ({ state }) => state.data?.pages.length === 1 && REFRESH_MS,
    },
  );
  const cancel = useAction((id: string) => api.POST("/v1/executions/{id}/cancel", byId(id)));
  return (
    <Page title="Executions" about="Every run of code or of a tool, newest first.">
      <Group grow preventGrowOverflow={false}>
        <NativeSelect label="Status" data={[{ value: "", label: "Any" }, ...STATUSES]} {...bind("status")} />
        <TextInput label="Tool" {...bind("tool")} />
        <TextInput label="Label" {...bind("label")} />
        <TextInput label="Pool" {...bind("pool")} />
      </Group>
      <Problem error={cancel.error} />
      <Loaded query={query}>
        {({ pages }) => (
          <Rows
            label="Executions"
            rows={pages.flatMap(({ data }) => data)}
            minWidth={760}
            empty={
              isFiltered ? (
                <Empty title="No execution matches" />
              ) : (
                <Empty title="Nothing has run yet">Run some code in the playground, or send a job to the API.</Empty>
              )
            }
            columns={{
              id: ({ id }) => (
                <PageLink to={`/executions/${id}`}>{id.length > 20 ? `${id.slice(0, 17)}…` : id}</PageLink>
              ),
              status: ({ status }) => <Status>{status}</Status>,
              "tool or label": ({ tools, label }) => (
                <>
                  {tools.map(({ name }) => name).join(", ")} {label && <Code>{label}</Code>}
                </>
              ),
              pool: ({ pool }) => pool,
              queued: ({ queued_at }) => formatTime(queued_at),
              took: ({ id, started_at, finished_at }) =>
                finished_at ? (
                  formatDuration(millisecondsBetween(started_at, finished_at))
                ) : (
                  <Button size="compact-xs" onClick={() => cancel.mutate(id)}>
                    Cancel
                  </Button>
                ),
            }}
          />
        )}
      </Loaded>
      <More query={query} />
    </Page>
  );
}
