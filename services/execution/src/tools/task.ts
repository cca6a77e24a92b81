import { isJson } from "@toolyard/exact-json";
import { type Problem, problemSchema, type Returned, type ToolUse } from "@toolyard/jobs";
import { formatBytes } from "@toolyard/settings";
import type { Attempt, Outcome, RunContext } from "../jobs/attempt.ts";
import { blockResult, judge, statusOf, type Verdict } from "../jobs/endings.ts";
import type { Transcription } from "../jobs/transcription.ts";
import { toolGrant } from "../network/grants.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { isGarbledByMasking } from "./garbling.ts";
import type { OpenTool } from "./tools.ts";

/** One of the guest's tasks, to be done to a tool's source. */
export interface Task {
  name: "call" | "introspect" | "analyse";
  input: string;
  timeoutSeconds: number;
  /** Written before the task starts, by absolute path. */
  files?: Map<string, Buffer>;
}

/** What a task is done to. An upload that is not a tool yet has no `use`. */
export type TaskSubject = Pick<OpenTool, "environment_id" | "variables" | "secrets" | "rules" | "withheldSecrets"> & {
  code: Buffer;
  imports: string[];
  use?: ToolUse;
};

const SCRIPT = "tool.py";
const RESULT_FILE = "/tmp/.result";
const VALUE = "value";

/** Runs a task in a fresh sandbox that has the tool's packages and secrets. There is a value only if all went well. */
export async function runTask(context: RunContext, attempt: Attempt, tool: TaskSubject, task: Task): Promise<Outcome> {
  const { settings, templates } = context;
  const { output, signal, resources } = attempt;
  output.hide(tool.secrets);
  noteWithheldSecrets(tool, output);
  const sandbox = resources.use(await templates.take(tool.imports, tool.environment_id));
  sandbox.limitMemory(attempt.job.limits?.memory_bytes);
  sandbox.write(SCRIPT, tool.code);
  for (const [path, content] of task.files ?? []) sandbox.write(path, content);

  const startedAt = performance.now();
  const running = sandbox.run({
    program: "python",
    script: SCRIPT,
    task: task.name,
    // There are no other files to import.
    searchPath: [],
    stdin: task.input,
    variables: tool.variables,
    network: attempt.network.accessFor(toolGrant(tool), output),
    timeoutMs: task.timeoutSeconds * 1000,
    signal,
    separatesStreams: attempt.job.separate_streams,
    onOutput: (bytes, isStderr) => output.write(bytes, isStderr),
  });
  const maxBytes = settings.TOOLYARD_TOOL_OUTPUT_BYTES;
  const fileBytes = maxBytes + VALUE.length + 1;
  const limits = { files: 1, file_bytes: fileBytes, total_bytes: fileBytes, only: RESULT_FILE };
  sandbox.askForFiles(limits);
  const ending = await running;
  if (ending.kind === "unwritable") throw new Error(`a tool's source could not be written: ${ending.reason}`);
  if (signal.aborted) return { status: "cancelled", exit_code: null, blocks: [], files: [], tools: usesOf(tool) };

  const verdict = judge(
    ending,
    { kind: "timeout", seconds: task.timeoutSeconds },
    settings,
    attempt.job.limits?.memory_bytes,
  );
  const blocks = [blockResult(ending, verdict, startedAt, output)];
  const { value_json, problem } = refuseIfGarbled(
    task,
    tool,
    interpret(verdict, await readResult(sandbox, limits), maxBytes),
  );
  const final = { ...verdict, exitCode: verdict.exitCode || (problem ? 1 : 0) };
  const returned = {
    value_json: value_json && tool.secrets.maskJson(value_json),
    problem: problem && { ...problem, message: tool.secrets.mask(problem.message) },
  };
  return { status: statusOf(final), exit_code: final.exitCode, blocks, files: [], tools: usesOf(tool), returned };
}

/** For a call or a build that ends before a sandbox is needed. */
export function failedWith(tool: Pick<TaskSubject, "use">, problem: Problem): Outcome {
  const returned = { value_json: null, problem };
  return { status: "failed", exit_code: 1, blocks: [], files: [], tools: usesOf(tool), returned };
}

export function noteWithheldSecrets(
  { withheldSecrets }: Pick<OpenTool, "withheldSecrets">,
  output: Transcription,
): void {
  for (const name of withheldSecrets) output.note(`${name} is not set: the vault lacks it, or it is not granted.`);
}

/** A caller would take a masked number or date for the tool's answer. */
function refuseIfGarbled({ name }: Task, { secrets }: TaskSubject, returned: Returned): Returned {
  if (name !== "call" || !returned.value_json || !isGarbledByMasking(returned.value_json, secrets)) return returned;
  const message =
    "The output is withheld: a secret's value is part of a number, a word or a key in it, which masking would " +
    "falsify. Keep a value that is short or common, such as a port, in a variable and not in a secret.";
  return { value_json: null, problem: { kind: "output", message } };
}

function usesOf({ use }: Pick<TaskSubject, "use">): ToolUse[] {
  return use ? [use] : [];
}

async function readResult(sandbox: Sandbox, limits: Parameters<Sandbox["collect"]>[0]): Promise<Buffer | "too large"> {
  const chunks: Buffer[] = [];
  const collection = await sandbox.collect(limits, async (_, content) => {
    for await (const chunk of content) chunks.push(chunk);
  });
  if (collection?.leftOut.length) return "too large";
  return Buffer.concat(collection ? chunks : []);
}

/** The tool's own code could have written the result, so nothing about it is taken on trust. */
function interpret(verdict: Verdict, result: Buffer | "too large", maxBytes: number): Returned {
  const failure = (kind: Problem["kind"], message: string): Returned => ({
    value_json: null,
    problem: { kind, message },
  });
  if (verdict.note) return failure(verdict.limit ? "limit" : "exited", verdict.note);
  if (result === "too large")
    return failure("limit", `The output is larger than the limit of ${formatBytes(maxBytes)}.`);
  const lineEnd = result.indexOf("\n");
  const kind = result.toString("latin1", 0, Math.max(lineEnd, 0));
  const text = result.toString("utf8", lineEnd + 1);
  if (kind === VALUE && verdict.exitCode === 0) {
    return isJson(text) ? { value_json: text, problem: null } : failure("output", "The output is not JSON.");
  }
  const reported = problemSchema.safeParse({ kind, message: text });
  if (reported.success) return { value_json: null, problem: reported.data };
  return failure("exited", `The tool exited with code ${verdict.exitCode} instead of returning.`);
}
