/** Writes the guest's types for the sandbox's messages, so that mypy holds it to the schemas that the host uses. */
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import {
  answerSchema,
  orderSchema,
  templateOrderSchema,
  templateReportSchema,
} from "../libs/sandbox/src/protocol/messages.ts";

const FOLDER = join(import.meta.dirname, "../libs/sandbox/guest/toolyard_guest/generated");
const SCALARS: Record<string, string> = { string: "str", boolean: "bool" };

const definitions = new Map<string, string>();
const pascalCase = (name: string): string => name.replace(/(?:^|_)(.)/g, (_, letter: string) => letter.toUpperCase());

/** `name` is for an object that has no id of its own. */
function pythonType(schema: z.core.$ZodType, name: string): string {
  if (schema instanceof z.ZodOptional) return `NotRequired[${pythonType(schema.unwrap(), name)}]`;
  if (schema instanceof z.ZodNullable) return `${pythonType(schema.unwrap(), name)} | None`;
  if (schema instanceof z.ZodArray) return `list[${pythonType(schema.element, name)}]`;
  if (schema instanceof z.ZodRecord) return `dict[str, ${pythonType(schema.valueType, name)}]`;
  if (schema instanceof z.ZodEnum) return `Literal[${schema.options.map((it) => JSON.stringify(it)).join(", ")}]`;
  if (schema instanceof z.ZodLiteral) return `Literal[${JSON.stringify(schema.value)}]`;
  if (schema instanceof z.ZodNumber) return schema.format === "safeint" ? "int" : "float";
  if (schema instanceof z.ZodUnion) return [...new Set(schema.options.map((it) => pythonType(it, name)))].join(" | ");
  if (schema instanceof z.ZodObject) return defineClass(schema, name);
  const scalar = SCALARS[schema._zod.def.type];
  if (!scalar) throw new Error(`${name} has a type that the generator does not know.`);
  return scalar;
}

function defineClass(schema: z.ZodObject, suffix: string): string {
  const name = schema.meta()?.id ?? pascalCase(schema.shape.type?.value ?? "") + suffix;
  const fields = Object.entries(schema.shape).map(
    ([key, field]) => `    ${key}: ${pythonType(field, pascalCase(key))}\n`,
  );
  definitions.set(name, `class ${name}(TypedDict):\n${fields.join("")}`);
  return name;
}

const unions = {
  Order: orderSchema,
  Answer: answerSchema,
  TemplateOrder: templateOrderSchema,
  TemplateReport: templateReportSchema,
};
const aliases = Object.entries(unions).map(([name, schema]) => `type ${name} = ${pythonType(schema, name)}\n`);
mkdirSync(FOLDER, { recursive: true });
const text = ["from typing import Literal, NotRequired, TypedDict\n", ...definitions.values(), ...aliases].join("\n");
writeFileSync(join(FOLDER, "__init__.pyi"), text);
