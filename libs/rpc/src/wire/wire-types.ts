/** The protobuf types that values travel as. Each one says how a .proto file declares it, and converts values both ways. */
import { parseExact } from "@toolyard/exact-json";

// biome-ignore lint/suspicious/noExplicitAny: The contracts' types hold the values to their schemas; here they are any value.
type Value = any;

export interface WireType {
  /** What a .proto file calls the type. */
  name: string;
  label?: "optional" | "repeated";
  /** A message has fields. They are found on first use, since a message may hold itself. */
  fields?: () => Field[];
  /** Whether at most one of the fields is set. */
  isOneof?: boolean;
  /** An enum has values. */
  values?: string[];
  /** Gives what protobufjs writes. It is never given undefined. */
  encode(value: Value): unknown;
  /** Takes what protobufjs has read, which is undefined for an absent field. What only a newer release knows gives undefined. */
  decode(wire: Value): unknown;
}

export type Field = [name: string, type: WireType];

/** One alternative of a union. */
export interface Case {
  field: Field;
  matches(value: Value): boolean;
}

export function snakeCase(text: string): string {
  return text.replace(/(?<=[a-z\d])(?=[A-Z])|[^A-Za-z\d]+/g, "_").toLowerCase();
}

export function pascalCase(text: string): string {
  return text.replace(/(?:^|_)(.)/g, (_, letter) => letter.toUpperCase());
}

export function scalar(name: string, zero: unknown): WireType {
  return { name, encode: (value) => value, decode: (wire) => wire ?? zero };
}

/** Unicode sets this character aside for a program's internal use. */
const ESCAPED = "\uffff";

/** Protobuf's strings are UTF-8, which has no lone surrogates. A text with one travels as a JSON string after a mark. */
export const text: WireType = {
  name: "string",
  encode: (value: string) =>
    value.isWellFormed() && !value.startsWith(ESCAPED) ? value : ESCAPED + JSON.stringify(value),
  decode: (wire = "") => (wire.startsWith(ESCAPED) ? JSON.parse(wire.slice(1)) : wire),
};

/** Users' own JSON travels as text, so that it keeps every digit and the order of its keys. */
export const userJson: WireType = {
  name: "UserJson",
  fields: () => [["text", text]],
  encode: (value) => ({ text: JSON.stringify(value) }),
  decode: (wire) => wire && parseExact(wire.text),
};

export function enumeration(name: string, values: string[]): WireType {
  const wireName = (value: string): string => snakeCase(`${name}_${value}`).toUpperCase();
  const wireNames = values.map(wireName);
  const unspecified = wireName("unspecified");
  return {
    name,
    values: [unspecified, ...wireNames],
    encode: (value) => wireNames[values.indexOf(value)] ?? unspecified,
    decode: (wire) => values[wireNames.indexOf(wire)],
  };
}

export function message(name: string, fields: Field[]): WireType {
  return {
    name,
    fields: () => fields,
    encode(value) {
      const wire: Record<string, unknown> = {};
      for (const [key, type] of fields) if (value[key] !== undefined) wire[key] = type.encode(value[key]);
      return wire;
    },
    decode(wire = {}) {
      const value: Record<string, unknown> = {};
      for (const [key, type] of fields) {
        const decoded = type.decode(wire[key]);
        if (decoded !== undefined) value[key] = decoded;
      }
      return value;
    },
  };
}

export function oneof(name: string, findCases: () => Case[]): WireType {
  let found: Case[] | undefined;
  const cases = (): Case[] => (found ??= findCases());
  return {
    name,
    isOneof: true,
    fields: () => cases().map(({ field }) => field),
    encode(value) {
      const [key, type] = cases().find(({ matches }) => matches(value))?.field ?? [];
      return key && type ? { [key]: type.encode(value) } : {};
    },
    decode(wire = {}) {
      const [key, type] = cases().find(({ field: [key] }) => key in wire)?.field ?? [];
      return key && type?.decode(wire[key]);
    },
  };
}

/** A field has only one label, and a case of a oneof has none. So a type that has a label goes into a message of its own. */
export function withoutLabel(type: WireType): WireType {
  if (!type.label) return type;
  const name = pascalCase(type.name);
  return {
    name: type.label === "repeated" ? `${name}List` : `Nullable${name}`,
    fields: () => [["value", type]],
    encode: (value) => ({ value: type.encode(value) }),
    decode: (wire) => type.decode(wire.value),
  };
}

/** An absent field stands for one value: undefined, null or a default. */
export function optional(inner: WireType, whenAbsent: () => unknown): WireType {
  const type = withoutLabel(inner);
  return {
    ...type,
    label: "optional",
    decode(wire) {
      const value = wire === undefined ? undefined : type.decode(wire);
      return value === undefined ? whenAbsent() : value;
    },
  };
}

export function nullable(inner: WireType): WireType {
  const type = optional(inner, () => null);
  return { ...type, encode: (value) => (value === null ? undefined : type.encode(value)) };
}

export function repeated(item: WireType): WireType {
  const type = withoutLabel(item);
  return {
    ...type,
    label: "repeated",
    encode: (items: unknown[]) => items.map((it) => type.encode(it)),
    decode: (wire: unknown[] = []) => wire.map((it) => type.decode(it)).filter((it) => it !== undefined),
  };
}

/** A record is a list of entries, since protobuf's own maps promise no order. */
export function entries(valueType: WireType): WireType {
  const type = withoutLabel(valueType);
  const fields: Field[] = [
    ["key", text],
    ["value", type],
  ];
  const list = repeated(message(`${pascalCase(type.name)}Entry`, fields));
  return {
    ...list,
    encode: (record) => list.encode(Object.entries(record).map(([key, value]) => ({ key, value }))),
    decode: (wire) =>
      Object.fromEntries((list.decode(wire) as Value[]).flatMap((it) => ("value" in it ? [[it.key, it.value]] : []))),
  };
}
