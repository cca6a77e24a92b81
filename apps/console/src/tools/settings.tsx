import { Checkbox, MultiSelect, TagsInput, Textarea, TextInput } from "@mantine/core";
import type { ReactNode } from "react";
import { useQuery } from "../api.ts";
import type { Fields } from "../common/forms.tsx";
import { Section } from "../common/page.tsx";
import { useScope } from "../shell/session.ts";
import type { DraftValues } from "./use-draft.ts";

const LIST = { splitChars: [",", " "] };

export function PinsAndSecrets({
  fields: { bind },
}: {
  fields: Pick<Fields<Pick<DraftValues, "dependencies" | "declared_secrets">>, "bind">;
}): ReactNode {
  const { data = [] } = useQuery("get", "/v1/agents/secrets");
  const secrets = new Set([
    ...data.filter(({ kind }) => kind === "secret").map(({ name }) => name),
    ...bind("declared_secrets").value,
  ]);
  return (
    <>
      <TagsInput
        label="Dependencies"
        description="Exact pins, such as humanize==4.12.3."
        {...LIST}
        {...bind("dependencies")}
      />
      <MultiSelect
        label="Secrets"
        description="From the vault. The code reads them as environment variables."
        searchable
        nothingFoundMessage="Add it to the vault first"
        data={[...secrets]}
        {...bind("declared_secrets")}
      />
    </>
  );
}

export function ToolSettings({ fields, isTyped }: { fields: Fields<DraftValues>; isTyped: boolean }): ReactNode {
  const { bind, values, set } = fields;
  return (
    <Section title="Settings">
      <TextInput label="Name" {...bind("name")} />
      <Textarea label="Description" autosize {...bind("description")} />
      <PinsAndSecrets fields={fields} />
      <TagsInput
        label="Network"
        description="Such as api.example.com:443. Only an admin can set this."
        readOnly={!useScope("admin")}
        {...LIST}
        {...bind("network")}
      />
      {!isTyped && (
        <>
          <TagsInput
            label="Allowed callers"
            description='Who else may use it if it has secrets or network: key ids, or "workspace".'
            {...LIST}
            {...bind("allowed_callers")}
          />
          <Checkbox
            label="Enable by default"
            checked={values.enable_by_default}
            onChange={({ target }) => set({ enable_by_default: target.checked })}
          />
        </>
      )}
    </Section>
  );
}
