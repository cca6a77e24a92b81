import { setTimeout } from "node:timers/promises";
import { ToolyardError } from "@toolyard/errors";
import { z } from "zod";
import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";

const PING_PATIENCE_MS = 2000;
const SILENCE = "The registry, its database or the job queue does not answer.";
/** The routes under /rpc are h2oGPTe's. */
const READINESS = { "/health": "getHealth", "/rpc/health/readiness": "getReadiness" };
const response = { 200: z.object({ status: z.literal("ok") }) };

export function healthRoutes(app: App, { jobs, registry }: Gateway): void {
  // The route needs no key, so however many ask, only one call to the registry is under way.
  let ping: Promise<string | undefined> | undefined;
  /** The registry checks its database, and that the job queue can be written. */
  function findProblem(): Promise<string | undefined> {
    ping ??= registry.health
      .Ping({})
      .then(
        () => undefined,
        (error: unknown) => `The registry's check failed. ${ToolyardError.from(error).message}`,
      )
      .finally(() => {
        ping = undefined;
      });
    return Promise.race([ping, setTimeout(PING_PATIENCE_MS, SILENCE, { ref: false })]);
  }

  for (const [path, operationId] of Object.entries(READINESS))
    app.get(
      path,
      {
        config: { access: "public" },
        schema: {
          operationId,
          summary: "200 when a job can run, otherwise 503 with the reason",
          response,
        },
      },
      async () => {
        if (!jobs.canRunJobs()) throw new ToolyardError("unavailable", "No executor can be reached.");
        const problem = await findProblem();
        if (problem) throw new ToolyardError("unavailable", problem);
        return { status: "ok" as const };
      },
    );

  app.get(
    "/rpc/health/liveness",
    { config: { access: "public" }, schema: { operationId: "getLiveness", summary: "200 while it serves", response } },
    async () => ({ status: "ok" as const }),
  );
}
