import { ToolyardError } from "@toolyard/errors";
import { exampleBlock } from "@toolyard/prompts";
import { JOB_DEADLINE, type RunResult, type ToolDetail, type ToolType, type UploadOptions } from "@toolyard/tools";
import type { Chat } from "../chat/chat.ts";
import type { StepOutcome } from "../steps/journal.ts";
import { runBlocks } from "../steps/run-blocks.ts";
import type { Proposal } from "./proposal.ts";

/** Runs a general tool's test, which proves nothing unless it has called the tool. */
const RUN_TEST = `import importlib, runpy, sys
from unittest import mock
name = sys.stdin.read()
module = importlib.import_module(name)
with mock.patch.object(module, name, wraps=getattr(module, name)) as tool:
    runpy.run_path("tool_test.py", run_name="__main__")
if not tool.called:
    sys.exit(f"The test never called the tool. Import {name} from {name}, and call it outside any function.")
`;

/** The draft that a conversation makes and rewrites. It never touches another tool, gets a secret or is published. */
export class Draft {
  /** Someone else has edited it meanwhile, so it is no longer the conversation's to rewrite. */
  wasEdited = false;
  #saved: Pick<ToolDetail, "id" | "name" | "revision"> | undefined;
  readonly #chat: Chat;
  readonly #type: ToolType;

  constructor(chat: Chat, type: ToolType) {
    this.#chat = chat;
    this.#type = type;
  }

  /** Gives its source, if it is still the caller's unpublished draft, with no secrets or network. */
  async resume(name: string): Promise<string | undefined> {
    const { caller, means } = this.#chat;
    const found = await means.registry.tools.GetTool({ caller, tool: name }).catch(() => undefined);
    const tool: ToolDetail | undefined = found && JSON.parse(found.json);
    if (tool?.owner !== caller.owner || tool.tool_type !== this.#type || tool.latest_version) return undefined;
    if (tool.declared_secrets.length + tool.network.allow.length > 0) return undefined;
    this.#saved = { id: tool.id, name, revision: tool.revision };
    return tool.code_src ?? undefined;
  }

  async build(proposal: Proposal): Promise<StepOutcome> {
    // Under another name it is another tool, which must not take the place of an earlier request's draft.
    if (!this.#chat.built && proposal.name !== this.#saved?.name) this.#saved = undefined;
    if (this.#type === "general_code") {
      const { name, description, test } = proposal;
      await this.#upload(proposal, {
        system_prompt: `<${name}>\n${description}\n\n${exampleBlock(name, test.trim())}\n</${name}>`,
      });
      return { status: "succeeded", output: "" };
    }
    const { caller, means } = this.#chat;
    const { tools } = means.registry;
    const { name, description, dependencies, source: code_src } = proposal;
    const fields = { name, description, dependencies, code_src };
    const { json } = await (this.#saved
      ? tools
          .UpdateTool({
            caller,
            tool: this.#saved.id,
            json: JSON.stringify({ ...fields, expected_revision: this.#saved.revision }),
          })
          .catch((error: unknown) => this.#refused(error, name))
      : tools.CreateTool({ caller, json: JSON.stringify({ ...fields, tool_type: "code" }) }));
    this.#note(JSON.parse(json));
    const { failure, log } = await tools.BuildTool({ caller, tool: this.#saved?.id }, JOB_DEADLINE);
    return { status: failure ? "failed" : "succeeded", output: `${log}\n${failure}`.trim() };
  }

  async test({ name, test, sample_input }: Proposal): Promise<StepOutcome> {
    const { caller, means } = this.#chat;
    if (this.#type === "general_code") {
      return runBlocks(this.#chat, [
        { language: "python", code: test, execute: false, filename: "tool_test.py" },
        { language: "python", code: RUN_TEST, execute: true, tool: `${name}@draft`, stdin: name },
      ]);
    }
    const { json } = await means.registry.tools.TestTool(
      { caller, tool: this.#saved?.id, json: JSON.stringify(sample_input) },
      JOB_DEADLINE,
    );
    const { status, output, error, logs, execution_id } = JSON.parse(json) as RunResult;
    return { status, output: `${logs}\n${error ?? JSON.stringify(output)}`.trim(), execution_id };
  }

  /** Drafting a full prompt takes model turns of its own, so only a general tool that has passed gets one. */
  async draftPrompt(proposal: Proposal): Promise<StepOutcome> {
    const passed = this.#chat.built;
    await this.#upload(proposal, { generate_prompt: true });
    this.#chat.built = passed;
    return { status: "succeeded", output: "" };
  }

  async #upload({ name, description, dependencies, source }: Proposal, prompt: Partial<UploadOptions>): Promise<void> {
    const { caller, means } = this.#chat;
    if (this.#saved && name !== this.#saved.name)
      throw new ToolyardError("invalid_request", `Keep the name ${this.#saved.name}.`);
    const options = {
      name,
      description,
      dependencies,
      ...prompt,
      replace: !!this.#saved,
      expected_revision: this.#saved?.revision,
      publish: false,
    };
    const upload = { caller, filename: `${name}.py`, content: Buffer.from(source), json: JSON.stringify(options) };
    const { json } = await means.registry.tools
      .UploadTools(upload, JOB_DEADLINE)
      .catch((error: unknown) => this.#refused(error, name));
    this.#note(JSON.parse(json).tools[0]);
  }

  #refused(error: unknown, name: string): never {
    if (!(error instanceof ToolyardError && error.code === "conflict")) throw error;
    this.wasEdited = error.details.param === "expected_revision";
    throw this.wasEdited
      ? error
      : new ToolyardError("conflict", `A tool named "${name}" exists already. Choose another name.`);
  }

  #note({ id, name, revision }: ToolDetail): void {
    this.#saved = { id, name, revision };
    this.#chat.built = { id, name, passed: false };
  }
}
