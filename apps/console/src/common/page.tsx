import { Alert, Badge, Center, Group, Loader, Paper, Stack, Text, Title } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import { ToolyardApiError } from "@toolyard/client";
import type { ReactNode } from "react";

interface Titled {
  title: string;
  actions?: ReactNode;
  children?: ReactNode;
}

export function Page({ title, about, actions, children }: Titled & { about?: ReactNode }): ReactNode {
  useDocumentTitle(`${title} · Toolyard`);
  return (
    <Stack>
      <Group justify="space-between" align="start">
        <Stack gap={2}>
          <Title>{title}</Title>
          <Text component="div" size="sm" c="dimmed">
            {about}
          </Text>
        </Stack>
        <Group gap="xs">{actions}</Group>
      </Group>
      {children}
    </Stack>
  );
}

export function Section({ title, actions, children }: Titled): ReactNode {
  return (
    <Paper component="section" aria-label={title} p="md" miw={0}>
      <Stack gap="sm">
        <Group justify="space-between">
          <Title order={2}>{title}</Title>
          <Group gap="xs">{actions}</Group>
        </Group>
        {children}
      </Stack>
    </Paper>
  );
}

export function Empty({ title, actions, children }: Titled): ReactNode {
  return (
    <Paper p="xl" ta="center">
      <Stack align="center" gap="xs">
        <Text fw={600}>{title}</Text>
        <Text size="sm" c="dimmed" maw={520}>
          {children}
        </Text>
        {actions && <Group justify="center">{actions}</Group>}
      </Stack>
    </Paper>
  );
}

export function Problem({ error }: { error: unknown }): ReactNode {
  if (!(error instanceof Error) || error.name === "AbortError") return null;
  return (
    <Alert color="red" style={{ whiteSpace: "pre-wrap" }}>
      {error.message}
    </Alert>
  );
}

/** What was loaded stays in view, beside the error of a later try. */
export function Loaded<Data>({
  query,
  children,
}: {
  query: { data: Data | undefined; error: unknown };
  children: (data: Data) => ReactNode;
}): ReactNode {
  return (
    <>
      <Problem error={query.error} />
      {query.data !== undefined && children(query.data)}
      {query.data === undefined && !query.error && (
        <Center p="xl">
          <Loader size="sm" role="status" aria-label="Loading" />
        </Center>
      )}
    </>
  );
}

/** For a page whose title is part of what it loads. */
export function LoadedPage<Data>({ query, children }: Parameters<typeof Loaded<Data>>[0]): ReactNode {
  const { data, error } = query;
  if (data !== undefined || !error) return <Loaded query={query}>{children}</Loaded>;
  return (
    <Page title={error instanceof ToolyardApiError && error.status === 404 ? "Not found" : "This page cannot be shown"}>
      <Problem error={error} />
    </Page>
  );
}

const COLORS = {
  green: /succeeded|published|accepting|live/i,
  red: /failed|lost|timed/,
  indigo: /running/,
  yellow: /queued|draining/,
};

export function Status({ children }: { children: string }): ReactNode {
  const color = Object.entries(COLORS).find(([, statuses]) => statuses.test(children))?.[0] ?? "gray";
  return <Badge color={color}>{children.replace("_", " ")}</Badge>;
}
