import { ToolyardError } from "@toolyard/errors";
import { randomHex } from "@toolyard/jobs";
import { exampleBlock } from "@toolyard/prompts";
import {
  JOB_DEADLINE,
  type NewTool,
  newToolSchema,
  type ToolDetail,
  type ToolType,
  type UploadOptions,
} from "@toolyard/tools";
import type { Chat } from "../chat/chat.ts";
import { runBlocks } from "../chat/run-blocks.ts";
import type { StepOutcome } from "../steps/journal.ts";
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

/**
 * The draft that a conversation makes and rewrites. It never touches another tool, gets a secret or is published.
 * Changes to an earlier request's draft are tried on a copy, so that a request that fails or dies leaves it as it was.
 */
export class Draft implements AsyncDisposable {
  /** Someone else has edited it meanwhile, so it is no longer the conversation's to rewrite. */
  wasEdited = false;
  /** Its prompt may be someone's own work, so no new one is drafted. */
  keepsPrompt = false;
  /** The tool that proposals are written to: the draft, or its copy. */
  #saved: Pick<ToolDetail, "id" | "name" | "revision"> | undefined;
  /** An earlier request's draft, as this request found it. */
  #earlier: ToolDetail | undefined;
  #copyName: string | undefined;
  #copyId: string | undefined;
  readonly #chat: Chat;
  readonly #type: ToolType;

  constructor(chat: Chat, type: ToolType) {
    this.#chat = chat;
    this.#type = type;
  }

  get revision(): number | undefined {
    return this.#saved?.revision;
  }

  get isOnCopy(): boolean {
    return this.#copyName !== undefined;
  }

  /** Gives the draft, if it is still the caller's, unpublished, and without secrets or network. */
  async resume(name: string, writtenRevision: number | undefined): Promise<ToolDetail | undefined> {
    const { caller, dependencies } = this.#chat;
    const tool = await dependencies.registry.tools.GetTool({ caller, tool: name }).catch(() => undefined);
    if (tool?.owner !== caller.owner || tool.tool_type !== this.#type || tool.latest_version) return undefined;
    if (tool.declared_secrets.length + tool.network.allow.length > 0 || tool.code_src === null) return undefined;
    this.#earlier = tool;
    this.#copyName = `${name.slice(0, 150)}_trial_${randomHex().slice(0, 8)}`;
    this.keepsPrompt = this.#type === "general_code" && tool.revision !== writtenRevision;
    return tool;
  }

  /** From now on, proposals are written to the earlier draft itself. */
  leaveCopy(): void {
    this.#copyName = undefined;
    this.#saved = this.#earlier;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const { caller, dependencies } = this.#chat;
    // A copy that stays behind harms nothing, and must not cost the request its answer.
    if (this.#copyId) await dependencies.registry.tools.DeleteTool({ caller, tool: this.#copyId }).catch(() => {});
  }

  async build(proposal: Proposal): Promise<StepOutcome> {
    this.#checkName(proposal.name);
    if (this.#type === "general_code") {
      const { name, description, test } = proposal;
      await this.#upload(proposal, {
        system_prompt: `<${name}>\n${description}\n\n${exampleBlock(name, test.trim())}\n</${name}>`,
        keep_prompt: !!this.#earlier,
      });
      return { status: "succeeded", output: "" };
    }
    const { caller, dependencies, order } = this.#chat;
    const { tools } = dependencies.registry;
    const { name } = proposal;
    const fields = { ...this.#fieldsOf(proposal), code_src: proposal.source };
    const argument_defaults = this.#earlier?.argument_defaults;
    const config = newToolSchema.shape.config.parse(this.#earlier?.config);
    const saved = await (this.#saved
      ? tools
          .UpdateTool({ caller, tool: this.#saved.id, changes: { ...fields, expected_revision: this.#saved.revision } })
          .catch((error: unknown) => this.#refused(error, name))
      : tools.CreateTool({ caller, fields: { ...fields, argument_defaults, config, tool_type: "code" } }));
    this.#note(saved);
    const { failure, log } = await tools.BuildTool({ caller, tool: saved.id, pool: order.pool }, JOB_DEADLINE);
    return { status: failure ? "failed" : "succeeded", output: `${log}\n${failure}`.trim() };
  }

  async test({ name, test, sample_input }: Proposal): Promise<StepOutcome> {
    const { caller, dependencies, order } = this.#chat;
    if (this.#type === "general_code") {
      return runBlocks(this.#chat, [
        { language: "python", code: test, execute: false, filename: "tool_test.py" },
        { language: "python", code: RUN_TEST, execute: true, tool: `${this.#saved?.name}@draft`, stdin: name },
      ]);
    }
    const { status, output_json, error, logs, execution_id } = await dependencies.registry.tools.TestTool(
      { caller, tool: this.#saved?.id ?? "", arguments: sample_input, pool: order.pool },
      JOB_DEADLINE,
    );
    const output = JSON.stringify(JSON.parse(output_json ?? "null"));
    return { status, output: `${logs}\n${error ?? output}`.trim(), execution_id };
  }

  /** Drafting a full prompt takes model turns of its own, so only a general tool that has passed gets one. */
  async draftPrompt(proposal: Proposal): Promise<StepOutcome> {
    const passed = this.#chat.built;
    await this.#upload(proposal, { generate_prompt: true });
    this.#chat.built = passed;
    return { status: "succeeded", output: "" };
  }

  /** Under another name a first proposal is another tool, which must not take the place of an earlier draft. */
  #checkName(name: string): void {
    if (!this.#saved && name !== this.#earlier?.name) {
      [this.#earlier, this.#copyName, this.keepsPrompt] = [undefined, undefined, false];
    }
    const fixed = this.#earlier ?? (this.#type === "general_code" ? this.#saved : undefined);
    if (fixed && name !== fixed.name) throw new ToolyardError("invalid_request", `Keep the name ${fixed.name}.`);
  }

  #fieldsOf({
    name,
    description,
    dependencies,
  }: Proposal): Pick<NewTool, "name" | "description" | "dependencies"> & { pool: string | undefined } {
    const earlier = this.#earlier;
    return {
      name: this.#copyName ?? name,
      description: description || earlier?.description,
      dependencies,
      pool: earlier?.pool ?? undefined,
    };
  }

  async #upload(proposal: Proposal, prompt: Partial<UploadOptions>): Promise<void> {
    const { caller, dependencies, order } = this.#chat;
    const { name, source } = proposal;
    const options = {
      ...this.#fieldsOf(proposal),
      generate_prompt: false,
      keep_prompt: false,
      ...prompt,
      unzip: false,
      replace: !!this.#saved,
      expected_revision: this.#saved?.revision,
      publish: false,
    };
    const upload = { caller, filename: `${name}.py`, content: Buffer.from(source), options };
    const { tools } = await dependencies.registry.tools
      .UploadTools({ ...upload, pool: order.pool }, JOB_DEADLINE)
      .catch((error: unknown) => this.#refused(error, name));
    this.#note(tools[0] as ToolDetail);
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
    if (this.isOnCopy) this.#copyId = id;
    const draft = this.#earlier ?? this.#saved;
    this.#chat.built = { id: draft.id, name: draft.name, passed: false };
  }
}
