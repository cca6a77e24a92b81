/** Decides whether a job may run, and in which pool. Every way in asks here, so that all give the same verdict. */
import { ToolyardError } from "@toolyard/errors";
import {
  containerOf,
  hasBlocks,
  type Job,
  type JobOrigin,
  requireBlocksWithin,
  requireLimitsWithin,
  requireRunning,
} from "@toolyard/jobs";
import { type Caller, requireScope } from "@toolyard/jobs/caller";
import { DRAFT_VERSION, generalToolQuery } from "../references.ts";
import { type FoundTool, type Lookups, noLookups, type ToolReference } from "./lookups.ts";
import { choosePool, isBarred, type Pools, type PoolWishes } from "./pool-choice.ts";

/** What a service admits jobs with. */
export interface Admission {
  pools: Pools;
  maxBlocks: number;
  lookups: Lookups;
}

/** For the jobs that a service makes up itself. One that names a tool brings it along. */
export function ownAdmission(pools: Pools, tool?: FoundTool): Admission {
  const lookups = tool ? { ...noLookups, findTool: async () => tool } : noLookups;
  return { pools, lookups, maxBlocks: Number.POSITIVE_INFINITY };
}

/** A job that asks to be admitted. */
export interface Application {
  /** Its scopes are `checked` if it comes in an order from another service, which has refused keys that lack them. */
  caller: Pick<Caller, "workspace" | "id"> & { scopes: Caller["scopes"] | "checked" };
  job: Job;
  /** True if the blocks were written by an agent or by Toolyard, so that the caller runs no code of its own. */
  isWrittenForCaller?: boolean;
  /** The job is refused if it cannot run in this pool. */
  pool?: string | null | undefined;
  /** The job goes to this pool unless its container or its tool is in another. */
  preferredPool?: string | null | undefined;
}

export interface Admitted {
  origin: JobOrigin;
  /** A call now names its tool's id and version, so it runs the version that was live when it was admitted. */
  job: Job;
}

/** Throws a ToolyardError if the job is refused. A job without files, a container or tools needs no lookup. */
export async function admit(admission: Admission, application: Application): Promise<Admitted> {
  const { pools, lookups } = admission;
  const { caller, job } = application;
  const { workspace, id: keyId, scopes } = caller;
  if (scopes !== "checked") requireScopes({ scopes }, application);
  // This comes before the lookups, since it bounds their number.
  requireBlocksWithin(job, admission.maxBlocks);

  const key = { workspace, key_id: keyId };
  if (hasBlocks(job) && job.files.length > 0) await lookups.requireFiles(key, job.files);
  const containerId = containerOf(job);
  const container = containerId ? await lookups.findContainer(key, containerId) : undefined;
  if (container) requireRunning(container, application.pool);
  const references = toolsOf(job);
  const tools: FoundTool[] = [];
  for (const reference of references) tools.push(await lookups.findTool(key, reference));

  const pool = choosePool(pools, workspace, {
    required: container?.pool ?? application.pool,
    ofTool: tools.find((tool) => tool.pool)?.pool,
    preferred: application.preferredPool,
    work: workOf(job, references),
  });
  const origin = { pool, workspace, keyId };
  requirePoolTakes(pools, origin, job);
  for (const tool of tools) requireToolRunsIn(tool, pool);
  return { origin, job: pinned(job, tools) };
}

/** The part of admission that an executor repeats for a job that a service has admitted, since its settings decide. */
export function requirePoolTakes(pools: Pools, { workspace, pool }: JobOrigin, job: Job): void {
  if (isBarred(pools, workspace, pool))
    throw new ToolyardError("forbidden", `This workspace may not use the pool "${pool}".`, { param: "pool" });
  const executor = pools.list().find((it) => it.pool === pool && it.accepting);
  if (executor) requireLimitsWithin(job, executor.limits);
}

export function requireToolRunsIn({ name, pool: ofTool }: Pick<FoundTool, "name" | "pool">, pool: string): void {
  if (!ofTool || ofTool === pool) return;
  throw new ToolyardError("forbidden", `The tool "${name}" runs only in the pool "${ofTool}".`);
}

/** A tool may ask for more, which the registry checks when the tool is looked up. */
function requireScopes(caller: Pick<Caller, "scopes">, { job, isWrittenForCaller }: Application): void {
  if (hasBlocks(job)) {
    requireScope(caller, isWrittenForCaller ? ["execute", "chat"] : ["execute"]);
    if (job.trial) requireScope(caller, ["configure"]);
  } else requireScope(caller, job.kind === "call" && !job.call.draft ? ["chat"] : ["configure"]);
}

function toolsOf(job: Job): ToolReference[] {
  if (job.kind === "build") return [{ tool: job.build.tool, draft_hash: job.build.draft, tool_type: "code" }];
  if (job.kind === "call")
    return [{ tool: job.call.tool, version: job.call.version, draft_hash: job.call.draft, tool_type: "code" }];
  // The blocks of a trial get an upload that is no tool yet.
  if (!hasBlocks(job) || job.trial) return [];
  const named = new Set(job.blocks.flatMap(({ tool, execute }) => (tool && execute ? tool : [])));
  return [...named].map(generalToolQuery);
}

function workOf(job: Job, tools: ToolReference[]): NonNullable<PoolWishes["work"]> {
  if (job.kind === "inspect") return "reads_source";
  const hasDraft = tools.some(({ version, draft_hash }) => draft_hash || version === DRAFT_VERSION);
  return hasDraft || (hasBlocks(job) && job.trial) ? "tries_draft" : "runs";
}

function pinned(job: Job, [tool]: FoundTool[]): Job {
  if (job.kind !== "call" || job.call.draft || !tool) return job;
  return { ...job, call: { ...job.call, tool: tool.id, version: tool.version } };
}
