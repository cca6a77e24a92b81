/** Building and testing a draft. Both are jobs: a tool's code never runs in a service. */
import { ToolyardError } from "@toolyard/errors";
import { type JsonObject, parseExact } from "@toolyard/exact-json";
import { type Job, type JobResult, newJob, type Problem, throwIfUnfinished } from "@toolyard/jobs";
import type { Caller } from "@toolyard/rpc";
import { admit, type ExactRunResult, ownAdmission, toRunResult } from "@toolyard/tools";
import type { Environment } from "../objects/stored-objects.ts";
import { buildHash, contentHash, currentBuild, type ToolDocument } from "./documents.ts";
import { changeNoted } from "./noted.ts";
import type { Registry } from "./registry.ts";
import type { Change } from "./tool-store.ts";

export interface BuildOutcome {
  tool: ToolDocument;
  problem: Problem | null;
  log: string;
}

interface BuildValue {
  environment?: Environment;
  argument_schema?: JsonObject;
  output_schema?: JsonObject;
}

/** Runs a job that builds or tests the tool's draft. */
async function runDraft(
  { jobs }: Registry,
  caller: Caller,
  tool: ToolDocument,
  job: Job,
  preferredPool: string,
): Promise<JobResult> {
  const admission = ownAdmission(jobs.presence, { id: tool._id, name: tool.name, version: 0, pool: tool.pool ?? "" });
  const { origin } = await admit(admission, { caller, job, preferredPool });
  return jobs.run(origin, job);
}

export async function buildTool(
  registry: Registry,
  caller: Caller,
  id: string,
  asked: { job_id: string; pool: string },
): Promise<BuildOutcome> {
  const { tools, objects } = registry;
  const before = requireTyped(await tools.get(caller.workspace, id));
  const { _id, draft } = before;
  const jobId = asked.job_id || undefined;
  const job = newJob({
    kind: "build",
    id: jobId,
    build: { tool: _id, draft: contentHash(draft) },
    stream_output: !!jobId,
  });
  const result = await runDraft(registry, caller, before, job, asked.pool);
  throwIfUnfinished(result);
  const { output: log, returned } = result.transcript;
  const problem = returned?.problem ?? null;
  const value = parseExact(returned?.value_json ?? "{}") as BuildValue;
  if (value.environment) await objects.addEnvironment(draft.dependencies, value.environment);

  // The hash says what was built, so an edit that came meanwhile cannot pass for built.
  const hash = buildHash(draft);
  const build = {
    hash,
    environment: value.environment,
    argument_schema_json: JSON.stringify(value.argument_schema),
    output_schema_json: JSON.stringify(value.output_schema),
  };
  const change: Change = async (current) => {
    if (buildHash(current.draft) !== hash) return {};
    return problem ? { failed_build: { ...problem, hash } } : { build, failed_build: undefined };
  };
  const details = { succeeded: !problem, execution_id: job.id };
  const tool = await changeNoted(registry, caller, _id, change, () => [["tool.built", details]]);
  return { tool, problem, log };
}

export async function testTool(
  registry: Registry,
  caller: Caller,
  id: string,
  input: JsonObject,
  askedPool: string,
): Promise<ExactRunResult> {
  const { tools } = registry;
  const tool = requireTyped(await tools.get(caller.workspace, id));
  if (!currentBuild(tool)) {
    throw new ToolyardError("build_required", `Build the draft first: POST /v1/agents/tools/${tool._id}/introspect.`);
  }
  const tested = contentHash(tool.draft);
  const job = newJob({ kind: "call", call: { tool: tool._id, draft: tested, arguments: input } });
  const result = toRunResult(await runDraft(registry, caller, tool, job, askedPool));
  await tools.change(caller.workspace, tool._id, async ({ draft, proven_hash }) => {
    if (contentHash(draft) !== tested) return undefined;
    return { last_run_status: result.status, proven_hash: result.status === "succeeded" ? tested : proven_hash };
  });
  return result;
}

function requireTyped(tool: ToolDocument): ToolDocument {
  if (tool.tool_type === "code") return tool;
  const message = `A general tool is built when it is saved. Try its draft in a block headed "# tool: ${tool.name}@draft".`;
  throw new ToolyardError("conflict", message);
}
