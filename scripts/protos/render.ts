/** Makes the text of the internal services' .proto files from their contracts. */
import { type Contract, snakeCase, type WireType, wireTypesOf } from "../../libs/rpc/src/index.ts";
import { Numbering, shortName } from "./numbering.ts";

const HEADER =
  "// `npm run protos` writes this file from libs/rpc/src/contracts, and keeps the numbers that it finds here.";
/** The types that several services use are declared in this package's shared.proto. */
const SHARED_PACKAGE = "toolyard.registry.v1";
const SHARED_PATH = pathOf(SHARED_PACKAGE, "shared");

/** Gives each file's text by its path in protos/. `committed` holds the texts that are there now. */
export function renderProtos(contracts: Contract[], committed: string[]): Map<string, string> {
  const numbering = new Numbering(committed);
  const typesByService = contracts.map((contract) => typesOf(contract));
  const shared = new Map<string, WireType>();
  const seen = new Map<string, WireType>();
  for (const type of typesByService.flat()) if (!addOnce(seen, type)) shared.set(type.name, type);

  const files = new Map<string, string>();
  const declarations = [...shared.values()].map((type) => declare(type, numbering, (name) => name));
  files.set(SHARED_PATH, renderFile(SHARED_PACKAGE, declarations));
  for (const [index, contract] of contracts.entries()) {
    const types = typesByService[index] ?? [];
    const packageName = contract.name.slice(0, contract.name.lastIndexOf("."));
    const refer = (name: string): string =>
      shared.has(name) && packageName !== SHARED_PACKAGE ? `${SHARED_PACKAGE}.${name}` : name;
    const own = types.filter(({ name }) => !shared.has(name));
    const parts = [
      ...(own.length < types.length ? [`import "${SHARED_PATH}";`] : []),
      declareService(contract, numbering, refer),
      ...own.map((type) => declare(type, numbering, refer)),
    ];
    files.set(pathOf(packageName, snakeCase(shortName(contract.name))), renderFile(packageName, parts));
  }
  return files;
}

function pathOf(packageName: string, name: string): string {
  return `${packageName.replaceAll(".", "/")}/${name}.proto`;
}

function renderFile(packageName: string, parts: string[]): string {
  return `${[HEADER, 'syntax = "proto3";', `package ${packageName};`, ...parts].join("\n\n")}\n`;
}

/** Finds the messages and enums that a service uses, at any depth. */
function typesOf({ methods }: Contract): WireType[] {
  const found = new Map<string, WireType>();
  const visit = (type: WireType): void => {
    const isScalar = !type.fields && !type.values;
    if (!isScalar && addOnce(found, type)) for (const [, fieldType] of type.fields?.() ?? []) visit(fieldType);
  };
  for (const [name, method] of Object.entries(methods)) Object.values(wireTypesOf(name, method)).forEach(visit);
  return [...found.values()];
}

/** Returns whether the type is new. */
function addOnce(types: Map<string, WireType>, type: WireType): boolean {
  const outline = ({ values, fields }: WireType): string =>
    String(values ?? fields?.().map(([key, { label, name }]) => [key, label, name]));
  const other = types.get(type.name);
  if (other && outline(other) !== outline(type)) throw new Error(`Two different types are called ${type.name}.`);
  if (!other) types.set(type.name, type);
  return !other;
}

function declareService({ name, methods }: Contract, numbering: Numbering, refer: (name: string) => string): string {
  const lines = Object.entries(methods).map(([methodName, method]) => {
    const { request, response } = wireTypesOf(methodName, method);
    numbering.requireSameMethod(shortName(name), methodName, request.name, response.name);
    const stream = method.isStream ? "stream " : "";
    return `rpc ${methodName}(${refer(request.name)}) returns (${stream}${refer(response.name)});`;
  });
  return block(`service ${shortName(name)}`, lines);
}

function declare(type: WireType, numbering: Numbering, refer: (name: string) => string): string {
  const fields = type.fields?.() ?? [];
  const members = type.values ?? fields.map(([key]) => key);
  const { numbers, reserved } = numbering.number(type.name, members, type.values ? 0 : 1);
  const reservations = reserved.length > 0 ? [`reserved ${reserved.join(", ")};`] : [];
  if (type.values) {
    const values = type.values.map((value, index) => `${value} = ${numbers[index]};`);
    return block(`enum ${type.name}`, [...values, ...reservations]);
  }
  const lines = fields.map(([key, { label, name }], index) => {
    numbering.requireSameField(type.name, key, name, label === "repeated");
    return `${label ? `${label} ` : ""}${refer(name)} ${key} = ${numbers[index]};`;
  });
  return block(`message ${type.name}`, [...(type.isOneof ? [block("oneof kind", lines)] : lines), ...reservations]);
}

function block(heading: string, lines: string[]): string {
  return lines.length > 0 ? `${heading} {\n${lines.join("\n").replace(/^/gm, "  ")}\n}` : `${heading} {}`;
}
