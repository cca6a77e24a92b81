import { NativeSelect, SimpleGrid, TextInput } from "@mantine/core";
import { isJson, parseExact } from "@toolyard/exact-json";
import { type ReactNode, useState } from "react";
import type { Argument } from "../tools/schema-fields.tsx";
import type { Attachment } from "./agent.ts";

const FIXED = "fixed";
const FROM_EVENT = {
  first_user_message: "The first user message",
  transcript_messages: "The messages so far",
  tool_result: "The other tool's result",
  trigger_event: "The event's name",
  call_id: "The call's id",
  agent_id: "The agent's id",
  agent_name: "The agent's name",
};

const textOf = (value: unknown): string => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));

/** Where one of an attached tool's arguments gets its value. */
export function ArgumentSource({
  argument: { name, type },
  attachment,
  onChange,
}: {
  argument: Argument;
  attachment: Attachment;
  onChange(next: Attachment): void;
}): ReactNode {
  const { [name]: override, ...overrides } = attachment.argument_overrides ?? {};
  const { system } = attachment;
  const source = system?.arguments?.find((it) => it.name === name)?.source;
  const fixed =
    override !== undefined
      ? override
      : source?.type === "constant"
        ? source.value
        : source?.type === "template"
          ? source.template
          : undefined;
  const [typed, setTyped] = useState(textOf(fixed));

  function change(choice: string, text: string): void {
    const value = type !== "string" && isJson(text) ? parseExact(text) : text;
    const fromEvent = choice in FROM_EVENT ? [{ name, source: { type: choice as "call_id" } }] : [];
    setTyped(text);
    onChange({
      ...attachment,
      argument_overrides: choice === FIXED ? { ...overrides, [name]: value } : overrides,
      system: system && {
        ...system,
        arguments: [...(system.arguments ?? []).filter((it) => it.name !== name), ...fromEvent],
      },
    });
  }

  const choices = {
    "": system ? "Its default" : "Chosen by the model",
    [FIXED]: "A fixed value",
    ...(system && FROM_EVENT),
  };
  return (
    <SimpleGrid cols={{ base: 1, sm: 2 }}>
      <NativeSelect
        label={name}
        data={Object.entries(choices).map(([value, label]) => ({ value, label }))}
        value={fixed === undefined ? (source?.type ?? "") : FIXED}
        onChange={({ target }) => change(target.value, typed)}
      />
      {fixed !== undefined && (
        <TextInput
          label={`Value of ${name}`}
          placeholder="A value, or {{argument}} of the call"
          value={typed}
          onChange={({ target }) => change(FIXED, target.value)}
        />
      )}
    </SimpleGrid>
  );
}
