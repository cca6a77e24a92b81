import { Badge, Button, Checkbox, Group, Menu, Stack, Text, TextInput } from "@mantine/core";
import { modals } from "@mantine/modals";
import { type Answer, type Body, dataOf } from "@toolyard/client";
import type { ReactNode } from "react";
import { api, byId, useAction, useQuery } from "../api.ts";
import { formatTime } from "../common/format.ts";
import { confirmFirst, Form, Submit, useFields } from "../common/forms.tsx";
import { Loaded, Page } from "../common/page.tsx";
import { RowMenu, Rows } from "../common/rows.tsx";
import { Copy, TextBlock } from "../common/text.tsx";
import { useSession } from "../shell/session.ts";

const SCOPES = {
  execute: "Run code",
  chat: "Chat with agents and call published tools",
  configure: "Change tools, agents and the vault",
  admin: "Manage keys and read the audit trail",
};

export default function KeysPage(): ReactNode {
  const query = useQuery("get", "/v1/keys");
  const add = (
    <Button
      variant="filled"
      onClick={() => modals.open({ title: "New key", closeOnClickOutside: false, children: <NewKey /> })}
    >
      New key
    </Button>
  );
  return (
    <Page
      title="Keys"
      about="Give each person and service a key of its own, with only the scopes that it needs."
      actions={add}
    >
      <Loaded query={query}>
        {({ data }) => (
          <Rows
            label="Keys"
            rows={data}
            minWidth={860}
            columns={{
              name: ({ name, id }) => (
                <>
                  {name}
                  <Text size="xs" c="dimmed">
                    {id}
                  </Text>
                </>
              ),
              workspace: ({ workspace }) => workspace,
              scopes: ({ scopes }) => (
                <Group gap={4}>
                  {scopes.map((scope) => (
                    <Badge key={scope}>{scope}</Badge>
                  ))}
                </Group>
              ),
              "last used": ({ last_used_at }) => formatTime(last_used_at, "Never"),
              expires: ({ expires_at }) => formatTime(expires_at, "Never"),
              actions: ({ id, name, setting }) =>
                !setting && (
                  <RowMenu name={name}>
                    <Menu.Item
                      onClick={() =>
                        confirmFirst({
                          verb: "Revoke",
                          name,
                          consequence: "Whatever uses this key stops working at once.",
                          act: () => api.DELETE("/v1/keys/{id}", byId(id)),
                        })
                      }
                    >
                      Revoke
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

function NewKey(): ReactNode {
  const create = useAction((): Promise<Answer<"createKey">> => {
    const { owner, expires_at } = values;
    const body = {
      ...values,
      owner: owner || undefined,
      expires_at: expires_at ? new Date(`${expires_at}T23:59:59`).toISOString() : undefined,
    };
    return dataOf(api.POST("/v1/keys", { body }));
  });
  const start = {
    name: "",
    workspace: useSession()?.workspace ?? "",
    owner: "",
    scopes: ["chat"] as Body<"createKey">["scopes"],
    expires_at: "",
  };
  const { values, bind, problem } = useFields(start, create.error);
  if (create.data) {
    return (
      <Stack>
        <TextBlock label="The key, shown only this once">{create.data.key}</TextBlock>
        <Copy text={create.data.key}>Copy the key</Copy>
      </Stack>
    );
  }
  return (
    <Form action={create}>
      <TextInput label="Name" required data-autofocus {...bind("name")} />
      <TextInput label="Workspace" required {...bind("workspace")} />
      <TextInput
        label="Owner"
        description="Keys with the same owner own the same tools and secrets."
        {...bind("owner")}
      />
      <Checkbox.Group label="Scopes" {...bind("scopes")}>
        <Stack gap="xs" my={6}>
          {Object.entries(SCOPES).map(([scope, meaning]) => (
            <Checkbox key={scope} value={scope} label={scope} description={meaning} />
          ))}
        </Stack>
      </Checkbox.Group>
      <TextInput label="Last day" type="date" {...bind("expires_at")} />
      {problem}
      <Submit action={create}>Create</Submit>
    </Form>
  );
}
