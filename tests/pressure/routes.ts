/** For each route in an OpenAPI document: its largest and its most malformed requests, one field at a time. */
import { KiB, MiB } from "@toolyard/settings";
import { api, fileForm } from "../support/index.ts";
import { repeated } from "../support/pressure.ts";

/** A name, and what to do. A trial gives the statuses that it got. */
export type Trial = [name: string, run: () => Promise<unknown>];

/** A little under the largest request. */
export const FULL = 16 * MiB - 4 * KiB;
const HOLE = "<hole>";
/** Besides letters, what a parser of lines or a regular expression may be slow on. */
const FILLERS = ["a", "\n", " ", "{{", "1.", "é雪"];

export const filled = (filler: string, length: number) => `x${filler.repeat(Math.max(0, length - 2) / filler.length)}!`;
export const manyKeys = (count: number) =>
  `{${Array.from({ length: count }, (_, index) => `"${index.toString(36)}":0`).join()}}`;

const MALFORMED = {
  "five million objects": () => `{"blocks":[${repeated("{}", 5e6)}]}`,
  "eight million levels": () => "[".repeat(FULL / 2) + "]".repeat(FULL / 2),
  "one long key": () => `{"${"k".repeat(FULL)}":1}`,
  "one long number": () => `{"version":1.${"0".repeat(FULL)}}`,
  "120,000 unknown keys": () => manyKeys(120_000),
  "too many bytes": () => " ".repeat(17 * MiB),
};

const choicesOf = (schema) => (schema.anyOf ?? schema.oneOf)?.flatMap(choicesOf) ?? [schema];

/** The least that a schema asks for. */
function exampleOf(given) {
  const [schema] = choicesOf(given);
  if (schema.enum || "const" in schema) return schema.enum?.[0] ?? schema.const;
  if (schema.type === "array") return schema.minItems ? [exampleOf(schema.items)] : [];
  if (schema.type !== "object") return { string: "A", boolean: false }[schema.type] ?? 1;
  return Object.fromEntries((schema.required ?? []).map((name) => [name, exampleOf(schema.properties[name])]));
}

/** For each part of a schema: its path, its own schema, and a value that is good but for a hole there. */
function* placesIn(given, good, path = ""): Generator<[string, object, unknown]> {
  for (const schema of choicesOf(given)) {
    if (path) yield [path, schema, HOLE];
    if (schema.items)
      for (const [at, part, item] of placesIn(schema.items, good?.[0], `${path}[]`)) yield [at, part, [item]];
    for (const [name, field] of Object.entries(schema.properties ?? {}))
      for (const [at, part, value] of placesIn(field, good?.[name], `${path}.${name}`))
        yield [at, part, { ...exampleOf(schema), ...good, [name]: value }];
  }
}

/** As JSON text. Lists and objects stay just under the limit on a whole request, so that they reach their schema. */
function* extremesOf({ type, maxLength, enum: choices }): Generator<[string, () => string]> {
  if ((type === "string" || !type) && !choices) {
    for (const filler of maxLength < KiB ? [] : FILLERS) {
      const bytes = Buffer.byteLength(JSON.stringify(filler)) - 2;
      const length = Math.min(maxLength ?? FULL, (FULL / bytes) * filler.length);
      yield [`full of ${JSON.stringify(filler)}`, () => JSON.stringify(filled(filler, length))];
    }
    if (maxLength) yield ["too long", () => JSON.stringify(filled(" ", FULL))];
  }
  if (type === "array" || !type) yield ["240,000 objects", () => `[${repeated("{}", 240_000)}]`];
  if (type === "object" || !type) yield ["120,000 keys", () => manyKeys(120_000)];
}

/** `goodBodies` are by operation id, for routes whose schema does not say all that they need. */
export function* routeTrials(document, key: string, baseUrl: string, goodBodies: object): Generator<Trial> {
  const http = api(key, baseUrl);
  for (const [template, operations] of Object.entries(document.paths)) {
    for (const [method, { operationId, parameters = [], requestBody }] of Object.entries(operations)) {
      const route = `${method.toUpperCase()} ${template}`;
      const send = async (path: string, body?: unknown) =>
        (await http.post(path, body, { method: method.toUpperCase() })).status;
      const fill = (valueFor) =>
        template.replace(/\{(\w+)\}/g, (_, name) => valueFor(parameters.find((it) => it.name === name)));
      // Nothing is deleted, since later trials need it.
      const path = fill(({ schema }) => (method === "delete" ? "a" : exampleOf(schema)));
      if (template.includes("{")) yield [`${route}, a long path`, () => send(fill(() => "a,".repeat(3000)))];
      for (const { name } of parameters.filter((it) => it.in === "query"))
        yield [
          `${route}, ?${name} again and again`,
          () => send(`${path}?${`${name}=1&`.repeat(1e4).slice(0, 15_000)}`),
        ];

      const json = requestBody?.content["application/json"]?.schema;
      const waiting = parameters.some(({ name }) => name === "wait") ? `${path}?wait=120` : path;
      for (const [name, text] of json ? Object.entries(MALFORMED) : [])
        yield [`${route}, ${name}`, () => send(path, text())];
      for (const [at, schema, body] of json ? placesIn(json, goodBodies[operationId]) : [])
        for (const [name, text] of extremesOf(schema))
          yield [`${route}, ${at} ${name}`, () => send(waiting, JSON.stringify(body).replace(`"${HOLE}"`, text))];

      const form = requestBody?.content["multipart/form-data"]?.schema;
      if (form) yield* formTrials(route, form, (body) => send(path, body), goodBodies[operationId]);
    }
  }
}

function* formTrials(route: string, schema, send, good = {}): Generator<Trial> {
  const small = (fields) => fileForm("a.txt", "a", { ...good, ...fields });
  for (const name of Object.keys(schema.properties).filter((it) => it !== "file"))
    for (const filler of [" ", '"', ",", "["])
      yield [`${route}, ${name} full of ${filler}`, () => send(small({ [name]: filled(filler, 256 * KiB) }))];
  const fields = Object.fromEntries(Array.from({ length: 20_000 }, (_, index) => [index, ""]));
  yield [`${route}, 20,000 fields`, () => send(small(fields))];
  for (const size of [20, 512])
    yield [`${route}, a file of ${size} MiB`, () => send(fileForm("big.py", Buffer.alloc(size * MiB, "#"), good))];
}
