import { isJson } from "@toolyard/exact-json";
import { type Problem, problemSchema, type Returned, type ToolUse } from "@toolyard/jobs";
import type { Selection } from "@toolyard/sandbox";
import { formatBytes } from "@toolyard/settings";
import { JobSandbox } from "../commands/job-sandbox.ts";
import { statusOf, type TimeLimit, type Verdict } from "../commands/verdicts.ts";
import { toolGrant } from "../network/grants.ts";
import { isGarbledByMasking } from "../output/garbling.ts";
import { noteWithheldSecrets, type OpenTool } from "../tools/tools.ts";
import { type Attempt, CANCELLED, type Dependencies, type Outcome } from "./attempt.ts";

/** One of the guest's tasks, to be done to a tool's source. */
export interface Task {
  name: "call" | "introspect" | "analyse";
  input: string;
  time: TimeLimit;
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
export async function runTask(
  { settings, sandboxes }: Pick<Dependencies, "settings" | "sandboxes">,
  attempt: Attempt,
  tool: TaskSubject,
  task: Task,
): Promise<Outcome> {
  const { output, signal, resources, limits } = attempt;
  output.hide(tool.secrets);
  noteWithheldSecrets(tool, output);
  const spec = { imports: tool.imports, environment: tool.environment_id, memoryBytes: limits.memoryBytes };
  using sandbox = new JobSandbox(resources.use(await sandboxes.open(spec)), attempt);
  sandbox.upload.add(SCRIPT, tool.code);
  for (const [path, content] of task.files ?? []) sandbox.upload.add(path, content);

  const maxBytes = settings.TOOLYARD_TOOL_OUTPUT_BYTES;
  const fileBytes = maxBytes + VALUE.length + 1;
  const resultFile = { what: { file: RESULT_FILE }, maxFiles: 1, maxFileBytes: fileBytes, maxTotalBytes: fileBytes };
  const { result, ...verdict } = await sandbox.run(
    // There are no other files to import.
    { script: { path: SCRIPT, task: task.name, searchPath: [] }, variables: tool.variables },
    { stdin: task.input, grantee: toolGrant(tool), time: task.time, thenCollect: resultFile },
  );
  if (signal.aborted) return { ...CANCELLED, tools: usesOf(tool) };

  const blocks = result ? [result] : [];
  const { value_json, problem } = refuseIfGarbled(
    task,
    tool,
    interpret(verdict, await readResult(sandbox, resultFile), maxBytes),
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

async function readResult(sandbox: JobSandbox, file: Selection): Promise<Buffer | "too large"> {
  const chunks: Buffer[] = [];
  const leftOut = await sandbox.collect(file, async (_, content) => {
    for await (const chunk of content) chunks.push(chunk);
  });
  return leftOut?.length ? "too large" : Buffer.concat(leftOut ? chunks : []);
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
