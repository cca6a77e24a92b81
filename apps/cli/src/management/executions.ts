import { dataOf, type Execution } from "@toolyard/client";
import { connect } from "../client/connect.ts";
import { columns, note, type Report, table, timeOf } from "../client/terminal.ts";
import type { CommonOptions } from "../commands/client-command.ts";

interface ListOptions extends CommonOptions {
  status?: Execution["status"];
  label?: string;
  pool?: string;
  tool?: string;
  keyId?: string;
  limit: number;
  after?: string;
}

const PAGE_SIZE = 1000;

const summary = {
  ID: (job) => job.id,
  STATUS: (job) => job.status,
  EXIT: (job) => job.exit_code,
  QUEUED: (job) => timeOf(job.queued_at),
  TOOK: ({ started_at, finished_at }) =>
    started_at && finished_at && `${(Date.parse(finished_at) - Date.parse(started_at)) / 1000} s`,
  POOL: (job) => job.pool,
  TOOLS: (job) => job.tools.map(({ name, version }) => `${name}@${version ?? "draft"}`).join() || null,
  LABEL: (job) => job.label,
} satisfies Record<string, (job: Execution) => unknown>;

export async function listExecutions(options: ListOptions): Promise<Report> {
  const api = await connect(options);
  const { status, label, pool, tool, keyId: key_id, limit } = options;
  const jobs: Execution[] = [];
  let hasMore = true;
  while (hasMore && jobs.length < limit) {
    const page = { limit: Math.min(PAGE_SIZE, limit - jobs.length), after: jobs.at(-1)?.id ?? options.after };
    const query = { status, label, pool, tool, key_id, ...page };
    const { data, has_more } = await dataOf(api.GET("/v1/executions", { params: { query } }));
    jobs.push(...data);
    hasMore = has_more;
  }
  if (hasMore) note(`There are more: raise --limit, or add --after ${jobs.at(-1)?.id}`);
  return { json: jobs, text: table(jobs, "No executions.", summary) };
}

export async function showExecution(id: string, options: CommonOptions): Promise<Report> {
  const job = await dataOf((await connect(options)).GET("/v1/executions/{id}", { params: { path: { id } } }));
  const facts = [
    ...Object.entries(summary).map(([heading, cell]) => [heading, cell(job)]),
    ["KEY", job.key_id],
    ...job.files.map((file) => ["FILE", `${file.name} (${file.bytes} bytes, ${file.id})`]),
  ];
  const parts = [columns(facts), job.output, job.result_json, job.problem?.message, job.error?.message];
  return { json: job, text: parts.flatMap((part) => part?.trimEnd() || []).join("\n\n") };
}

export async function cancelExecutions(
  id: string | undefined,
  options: CommonOptions & { label?: string },
): Promise<Report> {
  const { label } = options;
  const api = await connect(options);
  if (id && !label) {
    const job = await dataOf(api.POST("/v1/executions/{id}/cancel", { params: { path: { id } } }));
    return { json: job, text: `${id}: ${job.status}` };
  }
  if (id || !label) throw new Error("Give either a job's id or --label.");
  const { ids } = await dataOf(api.POST("/v1/executions/cancel", { body: { label } }));
  return { json: { ids }, text: ids.map((it) => `${it}: cancelled`).join("\n") || "No unfinished job has that label." };
}
