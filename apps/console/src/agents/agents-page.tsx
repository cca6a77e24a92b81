import { Button, Menu, TextInput } from "@mantine/core";
import { modals } from "@mantine/modals";
import { dataOf } from "@toolyard/client";
import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { api, byId, useAction } from "../api.ts";
import { formatTime } from "../common/format.ts";
import { confirmFirst, Form, Submit, useFields } from "../common/forms.tsx";
import { Empty, Loaded, Page } from "../common/page.tsx";
import { PageLink, RowMenu, Rows } from "../common/rows.tsx";
import { useScope } from "../shell/session.ts";
import { useAgents } from "./use-agents.ts";

export default function AgentsPage(): ReactNode {
  const query = useAgents();
  const canChat = useScope("chat");
  const add = (
    <Button variant="filled" onClick={() => modals.open({ title: "New agent", children: <NewAgent /> })}>
      New agent
    </Button>
  );
  return (
    <Page title="Agents" about="A prompt, and tools pinned to a version." actions={add}>
      <Loaded query={query}>
        {(agents) => (
          <Rows
            label="Agents"
            rows={agents}
            empty={
              <Empty title="No agents yet">
                You can chat without one. Make an agent to give a model instructions and tools of its own, or to run
                tools on call events.
              </Empty>
            }
            columns={{
              name: ({ id, name }) => <PageLink to={`/agents/${id}`}>{name}</PageLink>,
              tools: ({ tool_refs }) => tool_refs?.length,
              changed: ({ updated_at }) => formatTime(updated_at),
              actions: ({ id, name }) => (
                <RowMenu name={name}>
                  {canChat && (
                    <Menu.Item component={Link} href={`/chat?agent=${id}`}>
                      Chat
                    </Menu.Item>
                  )}
                  <Menu.Item
                    onClick={() =>
                      confirmFirst({
                        verb: "Delete",
                        name,
                        consequence: "Its calls can no longer go on.",
                        act: () => api.DELETE("/v1/agents/{id}", byId(id)),
                      })
                    }
                  >
                    Delete
                  </Menu.Item>
                </RowMenu>
              ),
            }}
          />
        )}
      </Loaded>
    </Page>
  );
}

function NewAgent(): ReactNode {
  const [, go] = useLocation();
  const create = useAction(async (): Promise<void> => {
    const { id } = await dataOf(api.POST("/v1/agents", { body: values }));
    modals.closeAll();
    go(`/agents/${id}`);
  });
  const { values, bind, problem } = useFields({ name: "" }, create.error);
  return (
    <Form action={create}>
      <TextInput label="Name" required data-autofocus {...bind("name")} />
      {problem}
      <Submit action={create}>Create</Submit>
    </Form>
  );
}
