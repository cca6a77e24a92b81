import { ActionIcon, Anchor, Button, Menu, Paper, Table, VisuallyHidden } from "@mantine/core";
import { IconDots } from "@tabler/icons-react";
import type { ReactNode } from "react";
import { Link } from "wouter";

interface RowsProps<Row> {
  label: string;
  rows: Row[];
  /** By heading. The one named `actions` has no visible heading. */
  columns: Record<string, (row: Row) => ReactNode>;
  empty?: ReactNode;
  minWidth?: number;
}

export function Rows<Row extends { id: string | number }>({
  label,
  rows,
  columns,
  empty,
  minWidth = 640,
}: RowsProps<Row>): ReactNode {
  if (rows.length === 0) return empty;
  return (
    <Paper tabIndex={0} role="group" aria-label={label} pos="relative" style={{ overflowX: "auto" }}>
      <Table highlightOnHover miw={minWidth} verticalSpacing="xs" horizontalSpacing="md">
        <Table.Thead>
          <Table.Tr>
            {Object.keys(columns).map((heading) => (
              <Table.Th key={heading}>
                {heading === "actions" ? (
                  <VisuallyHidden>{heading}</VisuallyHidden>
                ) : (
                  heading.charAt(0).toUpperCase() + heading.slice(1)
                )}
              </Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {rows.map((row) => (
            <Table.Tr key={row.id}>
              {Object.entries(columns).map(([heading, cell]) => (
                <Table.Td key={heading} ta={heading === "actions" ? "right" : undefined}>
                  {cell(row)}
                </Table.Td>
              ))}
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
    </Paper>
  );
}

export function RowMenu({ name, children }: { name: string; children: ReactNode }): ReactNode {
  return (
    <Menu position="bottom-end" withInitialFocusPlaceholder={false}>
      <Menu.Target>
        <ActionIcon variant="subtle" color="gray" aria-label={`Actions for ${name}`}>
          <IconDots size={16} />
        </ActionIcon>
      </Menu.Target>
      <Menu.Dropdown>{children}</Menu.Dropdown>
    </Menu>
  );
}

export function PageLink({
  to,
  inNewTab,
  children,
}: {
  to: string;
  inNewTab?: boolean;
  children: ReactNode;
}): ReactNode {
  if (inNewTab)
    return (
      <Anchor href={`/console${to}`} target="_blank" inherit fw={500}>
        {children}
      </Anchor>
    );
  return (
    <Anchor component={Link} href={to} inherit fw={500}>
      {children}
    </Anchor>
  );
}

export function More({
  query,
}: {
  query: { hasNextPage: boolean; isFetchingNextPage: boolean; fetchNextPage(): unknown };
}): ReactNode {
  return (
    query.hasNextPage && (
      <Button mx="auto" loading={query.isFetchingNextPage} onClick={() => query.fetchNextPage()}>
        Show more
      </Button>
    )
  );
}
