import { Accordion, Anchor, Badge, Group, Stack, Text, TextInput, Title } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { Empty, Loaded, Page } from "../common/page.tsx";
import { TextBlock } from "../common/text.tsx";
import { describe, type JsonSchema } from "./schema-text.ts";

type Content = Record<string, { schema: JsonSchema }>;

interface Operation {
  summary: string;
  "x-scopes"?: string[];
  parameters?: { name: string; in: string; required?: boolean; description?: string; schema: JsonSchema }[];
  requestBody?: { content: Content };
  responses: Record<string, { content?: Content }>;
}

type Route = Operation & { method: string; path: string };

async function loadRoutes(): Promise<Route[]> {
  const { paths } = (await (await fetch("/openapi.json")).json()) as {
    paths: Record<string, Record<string, Operation>>;
  };
  return Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ ...operation, path, method: method.toUpperCase() })),
  );
}

const groupOf = ({ path }: Route): string =>
  /^\/api\/v1|^\/v1\/(?:agents\/(?:tools|secrets)|[\w-]+)/.exec(path)?.[0] ?? "/health";

export default function ReferencePage(): ReactNode {
  const query = useQuery({ queryKey: ["reference"], queryFn: loadRoutes });
  const [search, setSearch] = useState("");
  const about = (
    <>
      Send a key as "Authorization: Bearer". Made from{" "}
      <Anchor href="/openapi.json" inherit underline="always">
        /openapi.json
      </Anchor>
      .
    </>
  );
  return (
    <Page title="API reference" about={about}>
      <TextInput
        type="search"
        aria-label="Search routes"
        placeholder="Search routes"
        value={search}
        onChange={({ target }) => setSearch(target.value)}
      />
      <Loaded query={query}>
        {(routes) => {
          const found = routes.filter((it) =>
            `${it.method} ${it.path} ${it.summary}`.toLowerCase().includes(search.toLowerCase()),
          );
          if (found.length === 0) return <Empty title="No route matches" />;
          return [...Map.groupBy(found, groupOf)].map(([group, members]) => (
            <Routes key={group} group={group} routes={members} />
          ));
        }}
      </Loaded>
    </Page>
  );
}

function Routes({ group, routes }: { group: string; routes: Route[] }): ReactNode {
  const [open, setOpen] = useState<string[]>([]);
  return (
    <Stack gap="xs">
      <Title order={2}>{group}</Title>
      <Accordion multiple variant="contained" value={open} onChange={setOpen}>
        {routes.map((route) => {
          const name = route.method + route.path;
          return (
            <Accordion.Item key={name} value={name}>
              <Accordion.Control>
                <Group component="span" gap="xs">
                  <Badge
                    component="span"
                    w={72}
                    color={route.method === "GET" ? "green" : route.method === "DELETE" ? "red" : "indigo"}
                  >
                    {route.method}
                  </Badge>
                  <Text span size="sm" ff="monospace">
                    {route.path}
                  </Text>
                  <Text span size="sm" c="dimmed">
                    {route.summary}
                  </Text>
                </Group>
              </Accordion.Control>
              <Accordion.Panel>{open.includes(name) && <Details route={route} />}</Accordion.Panel>
            </Accordion.Item>
          );
        })}
      </Accordion>
    </Stack>
  );
}

function Details({ route }: { route: Route }): ReactNode {
  const { parameters = [], requestBody, responses } = route;
  const properties = Object.fromEntries(
    parameters.map(({ name, schema, description }) => [name, { ...schema, description }]),
  );
  const parts = [
    ["Body", requestBody] as const,
    ...Object.entries(responses).map(
      ([status, it]) => [status === "default" ? "Error" : `Answer ${status}`, it] as const,
    ),
  ];
  return (
    <Stack gap="sm">
      <Text size="sm">
        {route["x-scopes"] ? `For keys with the scope ${route["x-scopes"].join(" or ")}.` : "Needs no key."}
      </Text>
      {parameters.length > 0 && (
        <TextBlock label="Parameters">
          {describe({ properties, required: parameters.filter((it) => it.required).map(({ name }) => name) })}
        </TextBlock>
      )}
      {parts.flatMap(([name, part]) =>
        Object.entries(part?.content ?? {}).map(([type, { schema }]) => (
          <TextBlock key={name + type} label={`${name}, ${type}`}>
            {describe(schema)}
          </TextBlock>
        )),
      )}
    </Stack>
  );
}
