import { ToolyardError } from "@toolyard/errors";
import { exampleBlock } from "@toolyard/prompts";
import { JOB_DEADLINE, type RunResult, type ToolType, type UploadOptions, type UploadResult } from "@toolyard/tools";
import type { Chat } from "../chat/chat.ts";
import type { StepOutcome } from "../steps/journal.ts";
import { runBlocks } from "../steps/run-blocks.ts";
import type { Proposal } from "./proposal.ts";

/** The one draft that a request makes and then rewrites. It never touches another tool, gets a secret or is published. */
export class Draft {
  saved: { id: string; name: string } | undefined;
  readonly #chat: Chat;
  readonly #type: ToolType;

  constructor(chat: Chat, type: ToolType) {
    this.#chat = chat;
    this.#type = type;
  }

  async build(proposal: Proposal): Promise<StepOutcome> {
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
    const { json } = await (this.saved
      ? tools.UpdateTool({ caller, tool: this.saved.id, json: JSON.stringify(fields) })
      : tools.CreateTool({ caller, json: JSON.stringify({ ...fields, tool_type: "code" }) }));
    this.saved = { id: JSON.parse(json).id, name };
    const { failure, log } = await tools.BuildTool({ caller, tool: this.saved.id }, JOB_DEADLINE);
    return { status: failure ? "failed" : "succeeded", output: `${log}\n${failure}`.trim() };
  }

  async test({ name, test, sample_input }: Proposal): Promise<StepOutcome> {
    const { caller, means } = this.#chat;
    if (this.#type === "general_code") {
      return runBlocks(this.#chat, [{ language: "python", code: test, execute: true, tool: `${name}@draft` }]);
    }
    const { json } = await means.registry.tools.TestTool(
      { caller, tool: this.saved?.id, json: JSON.stringify(sample_input) },
      JOB_DEADLINE,
    );
    const { status, output, error, logs, execution_id } = JSON.parse(json) as RunResult;
    return { status, output: `${logs}\n${error ?? JSON.stringify(output)}`.trim(), execution_id };
  }

  /** Drafting a full prompt takes model turns of its own, so only a general tool that has passed gets one. */
  async finish(proposal: Proposal): Promise<void> {
    if (this.#type === "general_code") await this.#upload(proposal, { generate_prompt: true });
  }

  async #upload({ name, description, dependencies, source }: Proposal, prompt: Partial<UploadOptions>): Promise<void> {
    const { caller, means } = this.#chat;
    if (this.saved && name !== this.saved.name)
      throw new ToolyardError("invalid_request", `Keep the name ${this.saved.name}.`);
    const options = { name, description, dependencies, ...prompt, replace: !!this.saved, publish: false };
    const upload = { caller, filename: `${name}.py`, content: Buffer.from(source), json: JSON.stringify(options) };
    const { json } = await means.registry.tools.UploadTools(upload, JOB_DEADLINE).catch((error: unknown) => {
      const isTaken = error instanceof ToolyardError && error.code === "conflict";
      throw isTaken
        ? new ToolyardError("conflict", `A tool named "${name}" exists already. Choose another name.`)
        : error;
    });
    this.saved = { id: (JSON.parse(json) as UploadResult).tools[0]?.id ?? "", name };
  }
}
