/** push, test and publish. Each begins with the steps before it, so each acts on what is in the folder. */
import { type Api, dataOf } from "@toolyard/client";
import { connect } from "../client/connect.ts";
import { asJson, note, type Report, withProgress } from "../client/terminal.ts";
import type { CommonOptions } from "../commands/client-command.ts";
import { type LocalTool, readLocalTool } from "./manifest.ts";
import { type Pushed, push } from "./push.ts";
import { readArguments, type Trial, testDraft } from "./trial.ts";

type Step = (api: Api, pushed: Pushed, local: LocalTool) => Promise<{ json?: object; text: string }>;

export function pushTools(folders: string[], options: CommonOptions): Promise<Report> {
  return pushEach(folders, options, async (_, { tool, changed }) => ({
    text: `${tool.name}: ${changed ? `pushed revision ${tool.revision} of the draft` : "unchanged"}`,
  }));
}

export async function testTools(folders: string[], options: CommonOptions & { input?: string }): Promise<Report> {
  const input = options.input === undefined ? undefined : readArguments(options.input);
  return pushEach(folders, options, async (api, pushed, { manifest }) => {
    const test = await tested(api, pushed, input ?? manifest.sample_input);
    // A general tool's output has been shown as it came.
    const returned = manifest.type === "typed" ? `, and returned ${asJson(test.output)}` : "";
    return { json: { test }, text: `${manifest.name}: passed${returned}` };
  });
}

export function publishTools(folders: string[], options: CommonOptions): Promise<Report> {
  return pushEach(folders, options, async (api, pushed, { manifest }) => {
    const test = await tested(api, pushed, manifest.sample_input);
    const { id, name, revision, live_version } = pushed.tool;
    const params = { path: { id }, query: { expected_revision: revision } };
    const { version_number } = await dataOf(api.POST("/v1/agents/tools/{id}/publish", { params }));
    const text = `${name}: version ${version_number} is ${version_number === live_version ? "already" : "now"} live`;
    return { json: { test, live_version: version_number }, text };
  });
}

function tested(api: Api, { tool }: Pushed, input: Record<string, unknown> | undefined): Promise<Trial> {
  return withProgress(`Testing ${tool.name}`, () => testDraft(api, tool, input));
}

/** Stops at the first failure. Every manifest is read first, so a mistake in one changes nothing. */
async function pushEach(folders: string[], options: CommonOptions, then: Step): Promise<Report> {
  const locals = await Promise.all((folders.length > 0 ? folders : ["."]).map(readLocalTool));
  for (const [name, [first, second]] of Map.groupBy(locals, ({ manifest }) => manifest.name))
    if (second) throw new Error(`${first?.sourcePath} and ${second.sourcePath} are both the tool ${name}.`);
  const api = await connect(options);
  const done: { json: object; text: string }[] = [];
  for (const local of locals) {
    try {
      const pushed = await push(api, local);
      const { json, text } = await then(api, pushed, local);
      const { id, name, revision, live_version } = pushed.tool;
      done.push({ json: { id, name, changed: pushed.changed, revision, live_version, ...json }, text });
    } catch (cause) {
      for (const { text } of done) note(text);
      throw new Error(`${local.manifest.name}: ${(cause as Error).message}`, { cause });
    }
  }
  return { json: done.map(({ json }) => json), text: done.map(({ text }) => text).join("\n") };
}
