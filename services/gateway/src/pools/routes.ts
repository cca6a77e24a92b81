import { ToolyardError } from "@toolyard/errors";
import { type ExecutorEvent, executorEventSchema, JOBS_STREAM, poolConsumer, subjects } from "@toolyard/jobs";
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
  limits: executorEventSchema.shape.limits,
  queued_jobs: z.int(),
  running_jobs: z.int(),
  workspaces: z.array(z.string()).nullish().describe("For the operator, as are the executors. Null is every workspace"),
  executors: z.array(executorSchema).optional(),
});

export function poolRoutes(app: App, { jobs, bus }: Gateway): void {
  async function describe(caller: Caller, executors: ExecutorEvent[]): Promise<z.output<typeof poolSchema>> {
    const [{ pool: name, limits, workspaces }] = executors as [ExecutorEvent];
    const queue = await bus.manager.consumers.info(JOBS_STREAM, poolConsumer(name)).catch((cause: unknown) => {
      throw new ToolyardError("unavailable", "The job queue does not answer.", { cause, retryAfterSeconds: 2 });
    });
    const forOperator = isOperator(caller) && {
      workspaces,
      executors: executors.map((it) => executorSchema.parse(it)),
    };
    return { name, limits, queued_jobs: queue.num_pending, running_jobs: queue.num_ack_pending, ...forOperator };
  }

  app.get(
    "/v1/pools",
    {
      config: { access: ["execute", "configure", "admin"] },
      schema: {
        operationId: "listPools",
        summary: "The pools that have executors and that this workspace may use",
        response: { 200: z.object({ object: z.literal("list"), data: z.array(poolSchema) }) },
      },
    },
    async ({ caller }) => {
      const usable = jobs.presence
        .list()
        .filter((it) => isOperator(caller) || (it.workspaces?.includes(caller.workspace) ?? true));
      const pools = Map.groupBy(usable, ({ pool }) => pool).values();
      return {
        object: "list" as const,
        data: await Promise.all(pools.map((executors) => describe(caller, executors))),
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
        await bus.announce(subjects.drain(executor.id), { draining: action === "drain" });
        return reply.code(202).send(executorSchema.parse(executor));
      },
    );
  }
}
