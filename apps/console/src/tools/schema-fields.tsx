import { NativeSelect, Textarea, TextInput } from "@mantine/core";
import { isJson } from "@toolyard/exact-json";
import type { ReactNode } from "react";

export interface Schema {
  type?: string;
  description?: string;
  format?: string;
  default?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
  $ref?: string;
  $defs?: Record<string, Schema>;
  properties?: Record<string, Schema>;
  required?: string[];
}

export interface Argument extends Schema {
  name: string;
  isRequired: boolean;
}

/** The arguments of a schema, each with its reference followed and its "or null" left out. */
export function argumentsOf(root: Schema, hasDefault: object): Argument[] {
  const plain = (schema: Schema): Schema => {
    const [only, ...others] = schema.anyOf?.filter(({ type }) => type !== "null") ?? [];
    const inner = { ...(others.length === 0 && only), ...schema };
    return { ...root.$defs?.[inner.$ref?.split("/").at(-1) ?? ""], ...inner };
  };
  const { properties = {}, required = [] } = plain(root);
  return Object.entries(properties).map(([name, it]) => ({
    ...plain(it),
    name,
    isRequired: required.includes(name) && !(name in hasDefault),
  }));
}

const choicesOf = (argument: Argument): unknown[] | undefined =>
  argument.enum ?? (argument.type === "boolean" ? [true, false] : undefined);

/** As text, so that numbers keep every digit. What is not JSON goes as a string, for the tool's model to judge. */
export function toJson(all: Argument[], typed: Record<string, string>): string {
  const given = all.filter(({ name, type, isRequired }) => typed[name] || (isRequired && type === "string"));
  const members = given.map((argument) => {
    const text = typed[argument.name] ?? "";
    const isText = (argument.type === "string" && !choicesOf(argument)) || !isJson(text);
    return `${JSON.stringify(argument.name)}: ${isText ? JSON.stringify(text) : text}`;
  });
  return `{${members.join(", ")}}`;
}

export function ArgumentField({
  argument,
  ...input
}: {
  argument: Argument;
  value: string;
  error: string | undefined;
  onChange: (event: { target: { value: string } }) => void;
}): ReactNode {
  const { name, description, type, format, isRequired } = argument;
  const placeholder = argument.default === undefined ? format : JSON.stringify(argument.default);
  const props = { ...input, label: name, description, withAsterisk: isRequired };
  const choices = choicesOf(argument)?.map((choice) => ({ value: JSON.stringify(choice), label: String(choice) }));
  if (choices) return <NativeSelect {...props} data={[{ value: "", label: "" }, ...choices]} />;
  if (type === "number" || type === "integer")
    return <TextInput {...props} inputMode="decimal" placeholder={placeholder} />;
  return (
    <Textarea
      {...props}
      autosize
      maxRows={8}
      placeholder={placeholder ?? (type === "string" ? "" : `JSON ${type ?? "value"}`)}
    />
  );
}
