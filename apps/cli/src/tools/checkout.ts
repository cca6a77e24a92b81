/** The commands that write a tool's folder. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { connect } from "../client/connect.ts";
import { saveInside } from "../client/local-files.ts";
import type { Report } from "../client/terminal.ts";
import type { CommonOptions } from "../commands/client-command.ts";
import { writeExact } from "./exact-yaml.ts";
import { toManifest } from "./fields.ts";
import { MANIFEST_FILE, readManifest, sourceName } from "./manifest.ts";
import { getSource, getTool } from "./remote-tool.ts";
import { starterFiles } from "./starters.ts";
import type { ToolType } from "./tool-types.ts";

type Files = Record<string, string | Buffer>;

/** What both kinds of tool accept as a name. */
const PYTHON_NAME = /^[A-Za-z]\w{0,199}$/;
const EMPTY_VALUES = [undefined, '""', "[]", "{}", "false"];

export async function initTool(name: string, given: string | undefined, options: { type: ToolType }): Promise<Report> {
  if (!PYTHON_NAME.test(name))
    throw new Error("The name must be letters, digits or underscores, and start with a letter.");
  const folder = given ?? name;
  const files = starterFiles(name, options.type);
  refuseExisting(folder, files, "Choose another folder.");
  const { json, text } = await write(folder, files);
  return { json, text: `${text}\nNext: toolyard tools test ${folder}` };
}

export async function pullTool(
  name: string,
  given: string | undefined,
  options: CommonOptions & { force?: boolean },
): Promise<Report> {
  const api = await connect(options);
  const tool = await getTool(api, name);
  const source = await getSource(api, tool);
  if (!source) throw new Error(`Only a key of its owner (${tool.owner}) can read the source of ${tool.name}.`);

  const folder = given ?? name;
  const manifestPath = join(folder, MANIFEST_FILE);
  // The server knows neither the sample input nor what a typed tool's file is called.
  const earlier = options.force && existsSync(manifestPath) ? await readManifest(manifestPath) : undefined;
  const manifest = toManifest(tool);
  manifest.source ??= earlier?.source;
  const fields = Object.entries(manifest).filter(([, value]) => !EMPTY_VALUES.includes(JSON.stringify(value)));
  const files = {
    [sourceName(manifest)]: source,
    [MANIFEST_FILE]: writeExact({ ...Object.fromEntries(fields), sample_input: earlier?.sample_input }),
  };
  if (!options.force) refuseExisting(folder, files, "--force replaces it.");
  return write(folder, files);
}

function refuseExisting(folder: string, files: Files, cure: string): void {
  const taken = Object.keys(files).find((name) => existsSync(join(folder, name)));
  if (taken) throw new Error(`${join(folder, taken)} exists. ${cure}`);
}

async function write(folder: string, files: Files): Promise<Report> {
  const paths: string[] = [];
  for (const [name, content] of Object.entries(files))
    paths.push(await saveInside(folder, name, content, { replace: true }));
  return { json: { files: paths }, text: `Wrote ${paths.join(" and ")}` };
}
