import { dataOf } from "@toolyard/client";
import { connect } from "../client/connect.ts";
import { type Report, table } from "../client/terminal.ts";
import type { CommonOptions } from "../commands/client-command.ts";

export async function listPools(options: CommonOptions): Promise<Report> {
  const { data: pools } = await dataOf((await connect(options)).GET("/v1/pools"));
  const executors = pools.flatMap((pool) => pool.executors?.map((it) => ({ ...it, pool: pool.name })) ?? []);
  const poolTable = table(pools, "No pool has an executor. `toolyard serve execution` starts one.", {
    POOL: (pool) => pool.name,
    QUEUED: (pool) => pool.queued_jobs,
    RUNNING: (pool) => pool.running_jobs,
  });
  const executorTable = table(executors, "", {
    EXECUTOR: (executor) => executor.id,
    POOL: (executor) => executor.pool,
    HOST: (executor) => executor.host,
    STATE: (executor) => (executor.accepting ? "accepting" : "draining"),
    JOBS: (executor) => `${executor.running_jobs}/${executor.max_jobs}`,
  });
  return { json: pools, text: `${poolTable}\n\n${executorTable}`.trimEnd() };
}

export const drain = (target: string, options: CommonOptions): Promise<Report> => tell("drain", target, options);
export const resume = (target: string, options: CommonOptions): Promise<Report> => tell("resume", target, options);

async function tell(action: "drain" | "resume", target: string, options: CommonOptions): Promise<Report> {
  const api = await connect(options);
  const { data: pools } = await dataOf(api.GET("/v1/pools"));
  if (pools.some((pool) => !pool.executors))
    throw new Error('This needs the operator\'s key: one with the scope "admin" in the workspace "default".');
  const chosen = pools.flatMap((pool) => pool.executors?.filter(({ id }) => [id, pool.name].includes(target)) ?? []);
  if (chosen.length === 0)
    throw new Error(`"${target}" is no executor, nor a pool with one. See \`toolyard pools list\`.`);
  const executors = await Promise.all(
    chosen.map(({ id }) => dataOf(api.POST(`/v1/executors/{id}/${action}`, { params: { path: { id } } }))),
  );
  const lines = executors.map(({ id, accepting }) => `${id}: ${accepting ? "accepting" : "draining"}`);
  return { json: executors, text: lines.join("\n") };
}
