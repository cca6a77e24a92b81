import { logSettings, services, upSettings } from "@toolyard/cli";
import { formatBytes } from "@toolyard/settings";
import { statusSettings, tracingSettings, tracingSwitches } from "@toolyard/telemetry";
import { z } from "zod";
import { code, sentences, table } from "./markdown.ts";

const INTRODUCTION = `Settings are environment variables, and an empty one counts as unset. A bad or missing one is named at start.
\`toolyard up\` (\`npm start\`) reads them all, and supplies the required ones, except the credentials of a server that you
name. \`toolyard serve <service>\` reads only that service's. [The command line](command-line.md) has two settings of its own.`;

const UP = "toolyard up";
const EVERY = "Every service";
const SEVERAL = "Several services";

interface Setting {
  name: string;
  schema: z.ZodType;
  readers: string[];
}

export async function settingsPage(): Promise<string[]> {
  const common = { ...logSettings, ...statusSettings, ...tracingSwitches, ...tracingSettings };
  const settings = new Map<string, Setting>();
  for (const [service, load] of Object.entries(services)) {
    for (const [name, schema] of Object.entries({ ...(await load()).settings, ...common })) {
      settings.set(name, { name, schema, readers: [...(settings.get(name)?.readers ?? []), service] });
    }
  }
  const ownToUp = Object.entries(upSettings)
    .filter(([name]) => !(name in common))
    .map(([name, schema]): Setting => ({ name, schema, readers: [] }));

  const sections = Map.groupBy([...ownToUp, ...settings.values()], sectionOf);
  const titles = [UP, ...Object.keys(services).toSorted(), SEVERAL, EVERY].filter((title) => sections.has(title));
  return [
    "# Settings",
    INTRODUCTION,
    ...titles.flatMap((title) => [
      `## ${title === UP ? code(title) : title.replace(/^./, (first) => first.toUpperCase())}`,
      ...(title === SEVERAL
        ? ["Except for the model server's, these need the same value wherever they are read."]
        : []),
      tableOf(sections.get(title) ?? [], title === SEVERAL),
    ]),
  ];
}

function sectionOf({ readers }: Setting): string {
  if (readers.length === Object.keys(services).length) return EVERY;
  return readers.length > 1 ? SEVERAL : (readers[0] ?? UP);
}

function tableOf(settings: Setting[], namesReaders: boolean): string {
  const rows = settings
    .toSorted((a, b) => (a.name < b.name ? -1 : 1))
    .map((it) => [code(it.name), defaultOf(it), meaningOf(it), ...(namesReaders ? [it.readers.join(", ")] : [])]);
  return table(["Setting", "Default", "Meaning", ...(namesReaders ? ["Read by"] : [])], rows);
}

function defaultOf({ name, schema }: Setting): string {
  const unset = schema.safeParse(undefined);
  if (!unset.success) return "Required";
  const value = String(unset.data ?? "");
  if (name.endsWith("_BYTES") && value) return `${code(value)} (${formatBytes(Number(value))})`;
  return value && code(value);
}

function meaningOf({ name, schema }: Setting): string {
  if (!schema.description) throw new Error(`${name} needs a description in its schema.`);
  const choices = z.toJSONSchema(schema, { io: "input" }).enum;
  return sentences(schema.description, choices && `One of ${choices.map(code).join(", ")}`);
}
