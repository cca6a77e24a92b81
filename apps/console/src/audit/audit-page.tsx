import { Autocomplete, Group, Text, TextInput } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { PAGED, useInfiniteQuery, useQuery } from "../api.ts";
import { useFilters } from "../common/filters.ts";
import { formatTime } from "../common/format.ts";
import { Empty, Loaded, Page } from "../common/page.tsx";
import { More, Rows } from "../common/rows.tsx";
import { TYPING_PAUSE_MS } from "../tools/tool.ts";

const COMMON_ACTIONS = [
  "tool.published",
  "tool.updated",
  "tool.deleted",
  "agent.updated",
  "key.created",
  "key.revoked",
  "network.refused",
  "execution.finished",
];

export default function AuditPage(): ReactNode {
  const { values, bind, isFiltered } = useFilters("action", "target", "key_id");
  const [filter] = useDebouncedValue(JSON.stringify(values), TYPING_PAUSE_MS);
  const query = useInfiniteQuery(
    "get",
    "/v1/audit",
    { params: { query: { ...JSON.parse(filter), limit: 50 } } },
    { ...PAGED, placeholderData: keepPreviousData },
  );
  const keyNames = new Map(useQuery("get", "/v1/keys").data?.data.map(({ id, name }) => [id, name]));
  return (
    <Page
      title="Audit trail"
      about="Every change and every run in this workspace. It holds names and ids, never code or values."
    >
      <Group grow preventGrowOverflow={false}>
        <Autocomplete label="Action" data={COMMON_ACTIONS} {...bind("action")} />
        <TextInput label="Target" placeholder="A name or an id" {...bind("target")} />
        <TextInput label="Key id" {...bind("key_id")} />
      </Group>
      <Loaded query={query}>
        {({ pages }) => (
          <Rows
            label="Audit trail"
            rows={pages.flatMap(({ data }) => data)}
            minWidth={860}
            empty={<Empty title={isFiltered ? "No entry matches" : "Nothing has happened yet"} />}
            columns={{
              when: ({ at }) => (
                <Text inherit style={{ whiteSpace: "nowrap" }}>
                  {formatTime(at)}
                </Text>
              ),
              action: ({ action }) => action,
              key: ({ key_id }) => keyNames.get(key_id) ?? key_id,
              about: ({ targets, details }) => (
                <div style={{ overflowWrap: "anywhere" }}>
                  {targets.join(", ")}
                  <Text size="xs" c="dimmed" lineClamp={2}>
                    {Object.entries(details)
                      .map(([name, value]) => `${name}: ${JSON.stringify(value)}`)
                      .join(", ")}
                  </Text>
                </div>
              ),
            }}
          />
        )}
      </Loaded>
      <More query={query} />
    </Page>
  );
}
