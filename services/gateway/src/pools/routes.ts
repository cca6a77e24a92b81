import type { ConsumerInfo } from "@nats-io/jetstream";
import { ToolyardError } from "@toolyard/errors";
import { consumersByPool, executorEventSchema, isOpenTo, subjects } from "@toolyard/jobs";
import { type Caller, isOperator } from "@toolyard/rpc";
import { z } from "zod";
import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";

const executorSchema = executorEventSchema.pick({
  id: true,
  host: true,
  accepting: true,
  running_jobs: true,
  max_jobs: true,
});

const poolSchema = z.object({
  name: z.string(),
  limits: executorEventSchema.shape.limits.nullable().describe("Null while it has no executor"),
  queued_jobs: z.int(),
  running_jobs: z.int(),
  workspaces: z.array(z.string()).nullish().describe("For the operator, as are the executors. Null is every workspace"),
  executors: z.array(executorSchema).optional(),
});

export function poolRoutes(app: App, { jobs, bus, registry }: Gateway): void {
  /** Nothing, if the caller may not know of the pool. */
  function describe(caller: Caller, name: string, consumers: ConsumerInfo[]): z.output<typeof poolSchema>[] {
    const executors = jobs.presence.list(name);
    const [first] = executors;
    const pool = {
      name,
      limits: first?.limits ?? null,
      queued_jobs: consumers.reduce((total, it) => total + it.num_pending, 0),
      running_jobs: consumers.reduce((total, it) => total + it.num_ack_pending, 0),
    };
    if (!isOperator(caller)) return first && isOpenTo(first, caller.workspace) ? [pool] : [];
    const isInUse = first || pool.queued_jobs + pool.running_jobs > 0;
    return isInUse
      ? [{ ...pool, workspaces: first?.workspaces, executors: executors.map((it) => executorSchema.parse(it)) }]
      : [];
  }

  app.get(
    "/v1/pools",
    {
      config: { access: ["execute", "configure", "admin"] },
      schema: {
        operationId: "listPools",
        summary: "The pools that this workspace can use; for the operator, all that have executors or jobs",
        response: { 200: z.object({ object: z.literal("list"), data: z.array(poolSchema) }) },
      },
    },
    async ({ caller }) => {
      const pools = await consumersByPool(bus).catch((cause: unknown) => {
        throw new ToolyardError("unavailable", "The job queue does not answer.", { cause, retryAfterSeconds: 2 });
      });
      return {
        object: "list" as const,
        data: [...pools].flatMap(([name, consumers]) => describe(caller, name, consumers)),
      };
    },
  );

  for (const [action, summary] of Object.entries({
    drain: "Let an executor finish its jobs and take no more",
    resume: "Undo a drain",
  })) {
    app.post(
      `/v1/executors/:id/${action}`,
      {
        config: { access: ["admin"] },
        schema: {
          operationId: `${action}Executor`,
          summary,
          params: z.object({ id: z.string() }),
          response: { 202: executorSchema },
        },
      },
      async ({ caller, params: { id } }, reply) => {
        const executor = isOperator(caller) && jobs.presence.list().find((it) => it.id === id);
        if (!executor) throw new ToolyardError("not_found", `No executor has the id "${id}".`);
        await registry.audit.RecordOrder({
          caller,
          action: action === "drain" ? "executor.drained" : "executor.resumed",
          targets: [executor.id],
          details: { pool: executor.pool, host: executor.host },
        });
        await bus.announce(subjects.drain(executor.id), { draining: action === "drain" });
        return reply.code(202).send(executorSchema.parse({ ...executor, accepting: action === "resume" }));
      },
    );
  }
}
