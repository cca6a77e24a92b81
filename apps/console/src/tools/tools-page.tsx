import { Badge, Button, Checkbox, Group, Menu, NativeSelect, Text, Textarea, TextInput } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { modals } from "@mantine/modals";
import { IconSearch } from "@tabler/icons-react";
import { keepPreviousData } from "@tanstack/react-query";
import { dataOf } from "@toolyard/client";
import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { api, byId, useAction, useQuery } from "../api.ts";
import { useFilters } from "../common/filters.ts";
import { formatTime } from "../common/format.ts";
import { Form, Submit, useFields } from "../common/forms.tsx";
import { Empty, Loaded, Page, Problem, Status } from "../common/page.tsx";
import { PageLink, RowMenu, Rows } from "../common/rows.tsx";
import { useSession } from "../shell/session.ts";
import { askToDelete, KINDS, sourceLink, statusOf, type ToolRow, TYPING_PAUSE_MS } from "./tool.ts";

const PAGE = 25;

export default function ToolsPage(): ReactNode {
  const { values, set, isFiltered } = useFilters("search", "kind", "deleted", "offset");
  const kind = values.kind as ToolRow["tool_type"] | "";
  const deleted = values.deleted === "true";
  const offset = Number(values.offset) || 0;
  const filter = (changes: Partial<typeof values>): void => set({ ...changes, offset: "" });
  const [search] = useDebouncedValue(values.search, TYPING_PAUSE_MS);
  const query = { search, tool_type: kind || undefined, deleted: String(deleted), offset, limit: PAGE + 1 };
  const tools = useQuery("get", "/v1/agents/tools", { params: { query } }, { placeholderData: keepPreviousData });
  const restore = useAction((id: string) => api.POST("/v1/agents/tools/{id}/restore", byId(id)));
  const owner = useSession()?.owner;

  const actions = (
    <>
      <Button component={Link} href="/add-general-tool">
        Add a general tool
      </Button>
      <Button variant="filled" onClick={() => modals.open({ title: "New typed tool", children: <NewTypedTool /> })}>
        New typed tool
      </Button>
    </>
  );
  const empty = isFiltered ? (
    <Empty title="No tool matches" />
  ) : (
    <Empty title="No tools yet">
      A general tool is a Python file that an agent's code imports. A typed tool has Pydantic models for its input and
      output, and a model calls it as a function. Add one of either kind above, or describe one to the Tool Builder in a
      chat.
    </Empty>
  );

  return (
    <Page title="Tools" about="The Python that your agents can use." actions={actions}>
      <Group>
        <TextInput
          type="search"
          aria-label="Search tools"
          placeholder="Search by name or description"
          leftSection={<IconSearch size={16} />}
          flex="1 1 14rem"
          value={values.search}
          onChange={({ target }) => filter({ search: target.value })}
        />
        <NativeSelect
          aria-label="Kind"
          data={[
            { value: "", label: "Both kinds" },
            ...Object.entries(KINDS).map(([value, label]) => ({ value, label })),
          ]}
          value={kind}
          onChange={({ target }) => filter({ kind: target.value })}
        />
        <Checkbox
          label="Deleted"
          checked={deleted}
          onChange={({ target }) => filter({ deleted: target.checked ? "true" : "" })}
        />
      </Group>
      <Problem error={restore.error} />
      <Loaded query={tools}>
        {(rows) => (
          <>
            <Rows
              label="Tools"
              rows={rows.slice(0, PAGE)}
              empty={empty}
              columns={{
                name: ({ id, name, description, deleted_at }) => (
                  <>
                    {deleted_at ? name : <PageLink to={`/tools/${id}`}>{name}</PageLink>}
                    <Text size="xs" c="dimmed" lineClamp={1}>
                      {description}
                    </Text>
                  </>
                ),
                kind: ({ tool_type }) => KINDS[tool_type],
                status: (tool) => (
                  <Group gap={4}>
                    <Status>{tool.deleted_at ? "Deleted" : statusOf(tool)}</Status>
                    {tool.enable_by_default && <Badge>Default</Badge>}
                  </Group>
                ),
                changed: ({ updated_at }) => formatTime(updated_at),
                actions: (tool) =>
                  tool.deleted_at ? (
                    <Button size="xs" onClick={() => restore.mutate(tool.id)}>
                      Restore
                    </Button>
                  ) : (
                    <RowMenu name={tool.name}>
                      {tool.owner === owner && (
                        <Menu.Item component="a" {...sourceLink(tool)}>
                          Download
                        </Menu.Item>
                      )}
                      <Menu.Item onClick={() => askToDelete(tool)}>Delete</Menu.Item>
                    </RowMenu>
                  ),
              }}
            />
            {(offset > 0 || rows.length > PAGE) && (
              <Group justify="center">
                <Button
                  disabled={offset === 0}
                  onClick={() => set({ offset: offset > PAGE ? String(offset - PAGE) : "" })}
                >
                  Previous
                </Button>
                <Button disabled={rows.length <= PAGE} onClick={() => set({ offset: String(offset + PAGE) })}>
                  Next
                </Button>
              </Group>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function NewTypedTool(): ReactNode {
  const [, go] = useLocation();
  const create = useAction(async (): Promise<void> => {
    const { id } = await dataOf(api.POST("/v1/agents/tools", { body: { ...values, tool_type: "code" } }));
    modals.closeAll();
    go(`/tools/${id}`);
  });
  const { values, bind, problem } = useFields({ name: "", description: "" }, create.error);
  return (
    <Form action={create}>
      <TextInput label="Name" required data-autofocus {...bind("name")} />
      <Textarea
        label="Description"
        description="Tells a model what the tool is for."
        autosize
        minRows={2}
        {...bind("description")}
      />
      {problem}
      <Submit action={create}>Create</Submit>
    </Form>
  );
}
