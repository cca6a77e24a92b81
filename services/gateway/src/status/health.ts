import { ToolyardError } from "@toolyard/errors";
import { z } from "zod";
import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";
import { Readiness } from "./readiness.ts";

/** The routes under /rpc are h2oGPTe's. */
const READINESS = { "/health": "getHealth", "/rpc/health/readiness": "getReadiness" };
const response = { 200: z.object({ status: z.literal("ok") }) };

export function healthRoutes(app: App, gateway: Gateway): void {
  const readiness = new Readiness(gateway);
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
        const problem = await readiness.findProblem();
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
