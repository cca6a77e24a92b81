import { ToolyardError } from "@toolyard/errors";
import { type JobClient, newJob, throwIfUnfinished } from "@toolyard/jobs";
import { explainModelError, type Model } from "@toolyard/models";
import {
  checkPrompt,
  composePrompt,
  type Example,
  examplesIn,
  type Importable,
  importableOf,
  type PromptOrder,
  type PromptOutcome,
} from "@toolyard/prompts";
import { readSource, type SourceLimits } from "@toolyard/sources";
import { objectKeys, type Store } from "@toolyard/store";
import { type Application, admit, analyse, type Description, ownAdmission } from "@toolyard/tools";
import { Improver } from "./improver.ts";

export interface Dependencies {
  jobs: JobClient;
  store: Store;
  limits: SourceLimits;
  model: Model | undefined;
}

const EXAMPLE_TIMEOUT_SECONDS = 30;
const MODEL_TRIES = 2;

/** Drafts one prompt. An example is shown as working only if it has run. */
export class Drafter {
  readonly #dependencies: Dependencies;
  readonly #sender: Pick<Application, "caller" | "preferredPool">;
  readonly #order: PromptOrder;
  readonly #signal: AbortSignal;

  constructor(dependencies: Dependencies, workspace: string, order: PromptOrder, signal: AbortSignal) {
    this.#dependencies = dependencies;
    this.#sender = { caller: { workspace, id: order.key_id, scopes: "checked" }, preferredPool: order.pool };
    this.#order = order;
    this.#signal = signal;
  }

  async draft(): Promise<PromptOutcome> {
    const { name } = this.#order.target;
    const { tool, importable } = await this.#describe();
    const example = await this.#firstThatRuns(tool);
    const composed = composePrompt(name, tool, this.#order.description, example);
    const { improved, warning } = await this.#improve(tool, importable, composed);
    const system_prompt = improved ?? composed;
    const fault = improved ? undefined : example.fault;
    const warnings = [fault && `The example is not known to work: ${fault}`, warning].filter((it) => it !== undefined);
    return {
      status: "succeeded",
      system_prompt,
      example_status: fault ? "flagged" : "ran",
      warnings: [...warnings, ...checkPrompt(name, system_prompt, importable)],
      error: null,
    };
  }

  async #describe(example?: string): Promise<{ tool: Description; importable: Importable }> {
    const { upload, target } = this.#order;
    const analysis = await analyse(
      this.#dependencies.jobs,
      this.#sender,
      { upload, targets: [target], example },
      this.#signal,
    );
    const [tool = { fault: "No function was found" }] = analysis.tools;
    if ("fault" in tool) throw new ToolyardError("validation_failed", `${tool.fault}.`);
    return { tool, importable: importableOf(tool, analysis.importable) };
  }

  async #firstThatRuns(tool: Description): Promise<Example> {
    const tried: Example[] = [];
    for (const program of tool.examples) {
      const fault = await this.#faultOfRun(tool, program);
      if (!fault) return { program };
      tried.push({ program, fault });
    }
    return tried[0] as Example;
  }

  /** With no network, and with stand-ins for the variables that secrets would fill. */
  async #faultOfRun(tool: Description, code: string): Promise<string | undefined> {
    const { upload, target } = this.#order;
    const required = tool.variables.filter((it) => it.is_required && /^[A-Za-z]\w*$/.test(it.name));
    const variables = Object.fromEntries(required.map(({ name }) => [name, "1"]));
    const job = newJob({
      kind: "blocks",
      blocks: [{ language: "python", code, execute: true, tool: target.name }],
      trial: { upload, name: target.name, entry: tool.entry, variables },
      timeout_seconds: EXAMPLE_TIMEOUT_SECONDS,
    });
    const { jobs } = this.#dependencies;
    const { origin } = await admit(ownAdmission(jobs.presence), { ...this.#sender, job });
    const result = await jobs.run(origin, job, { signal: this.#signal });
    throwIfUnfinished(result);
    if (result.exit_code === 0) return undefined;
    const lines = result.transcript.output.trimEnd().split("\n");
    const lastLine = (lines.findLast((line) => /^[\w.]+(?:Error|Exception)\b/.test(line)) ?? lines.at(-1))?.slice(
      0,
      200,
    );
    return `run without secrets or network, it ended with ${lastLine || `exit code ${result.exit_code}`}`;
  }

  /** The model's prompt is taken only if it passes every check that the composed one does. */
  async #improve(
    tool: Description,
    importable: Importable,
    draft: string,
  ): Promise<{ improved?: string; warning?: string }> {
    const { model, store, limits } = this.#dependencies;
    if (!model) return {};
    const { upload, target } = this.#order;
    const bytes = await store.get(objectKeys.bundle(this.#sender.caller.workspace, upload.bundle));
    const improver = new Improver(model, target.name, await readSource(upload.filename, bytes, limits), tool, draft);
    let faults: string[] = [];
    try {
      for (let tries = 0; tries < MODEL_TRIES; tries++) {
        const improved = await improver.ask(faults, this.#signal);
        faults = checkPrompt(target.name, improved, importable);
        for (const code of faults.length === 0 ? examplesIn(improved) : []) {
          const fault = (await this.#describe(code)).tool.example_fault ?? (await this.#faultOfRun(tool, code));
          if (fault) faults.push(`The example is wrong: ${fault}`);
        }
        if (faults.length === 0) return { improved };
      }
    } catch (error) {
      this.#signal.throwIfAborted();
      faults = [ToolyardError.from(explainModelError(error, model.client)).message];
    }
    return { warning: `The model's version was not used. ${faults.join(" ")}` };
  }
}
