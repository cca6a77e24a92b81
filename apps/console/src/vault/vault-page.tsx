import { Button, Menu, NativeSelect, Text, Textarea, TextInput } from "@mantine/core";
import { modals } from "@mantine/modals";
import type { Answer } from "@toolyard/client";
import type { ReactNode } from "react";
import { api, useAction, useQuery } from "../api.ts";
import { formatTime } from "../common/format.ts";
import { confirmFirst, Form, Submit, useFields } from "../common/forms.tsx";
import { Empty, Loaded, Page } from "../common/page.tsx";
import { RowMenu, Rows } from "../common/rows.tsx";

type Secret = Answer<"getSecret">;

const byName = (name: string): { params: { path: { name: string } } } => ({ params: { path: { name } } });
const KINDS = [
  { value: "secret", label: "Secret: can never be read back" },
  { value: "variable", label: "Variable: readable, for arguments' defaults" },
];

export default function VaultPage(): ReactNode {
  const query = useQuery("get", "/v1/agents/secrets");
  const add = (
    <Button variant="filled" onClick={() => modals.open({ title: "New secret", children: <SecretForm /> })}>
      New secret
    </Button>
  );
  return (
    <Page title="Vault" about="Secrets are stored encrypted, and reach only the tools that declare them." actions={add}>
      <Loaded query={query}>
        {(secrets) => (
          <Rows
            label="Secrets"
            rows={secrets}
            empty={
              <Empty title="No secrets yet">
                Store an API key here, then pick it in a tool's settings. The tool reads it as an environment variable.
              </Empty>
            }
            columns={{
              name: ({ name, description }) => (
                <>
                  {name}
                  <Text size="xs" c="dimmed">
                    {description}
                  </Text>
                </>
              ),
              value: ({ value }) => value ?? "Hidden",
              owner: ({ created_by }) => created_by,
              changed: ({ updated_at }) => formatTime(updated_at),
              actions: (secret) => (
                <RowMenu name={secret.name}>
                  <Menu.Item
                    onClick={() =>
                      modals.open({ title: `Change ${secret.name}`, children: <SecretForm secret={secret} /> })
                    }
                  >
                    Change
                  </Menu.Item>
                  <Menu.Item
                    onClick={() =>
                      modals.open({ title: `What uses ${secret.name}`, children: <Uses name={secret.name} /> })
                    }
                  >
                    Show what uses it
                  </Menu.Item>
                  <Menu.Item
                    onClick={() =>
                      confirmFirst({
                        verb: "Delete",
                        name: secret.name,
                        consequence: "This cannot be undone.",
                        act: () => api.DELETE("/v1/agents/secrets/{name}", byName(secret.name)),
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

function SecretForm({ secret }: { secret?: Secret }): ReactNode {
  const save = useAction(async (): Promise<void> => {
    const { value, description } = changes;
    await (secret
      ? api.PATCH("/v1/agents/secrets/{name}", {
          ...byName(secret.name),
          body: { value: value || undefined, description, expected_revision: value ? secret.revision : undefined },
        })
      : api.POST("/v1/agents/secrets", { body: values }));
    modals.closeAll();
  });
  const { values, changes, bind, problem } = useFields(
    {
      name: "",
      kind: "secret" as "secret" | "variable",
      value: secret?.value ?? "",
      description: secret?.description ?? "",
    },
    save.error,
  );
  return (
    <Form action={save}>
      {!secret && (
        <>
          <TextInput label="Name" placeholder="CRM_API_KEY" required data-autofocus {...bind("name")} />
          <NativeSelect label="Kind" data={KINDS} {...bind("kind")} />
        </>
      )}
      <Textarea
        label="Value"
        description={secret && "Leave it empty to keep the present one."}
        required={!secret}
        autosize
        maxRows={8}
        autoComplete="off"
        spellCheck={false}
        {...bind("value")}
      />
      <TextInput label="Description" {...bind("description")} />
      {problem}
      <Submit action={save}>Save</Submit>
    </Form>
  );
}

function Uses({ name }: { name: string }): ReactNode {
  return (
    <Loaded query={useQuery("get", "/v1/agents/secrets/{name}/references", byName(name))}>
      {(uses) => (
        <Rows
          label="Uses"
          minWidth={0}
          rows={uses.map((it, id) => ({ ...it, id }))}
          empty="Nothing uses it."
          columns={{ tool: (it) => it.resource_name, in: (it) => it.location }}
        />
      )}
    </Loaded>
  );
}
