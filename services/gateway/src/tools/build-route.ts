import { ToolyardError } from "@toolyard/errors";
import { newJobId } from "@toolyard/jobs";
import { choosePool, JOB_DEADLINE, toolDetailSchema } from "@toolyard/tools";
import { z } from "zod";
import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";
import { explain, reportError } from "../http/errors.ts";
import { EventStream } from "../http/event-stream.ts";
import { configure as config, toolParams as params, TOOLS } from "./shared.ts";

const SHOWN_LOG_LENGTH = 4000;

export function buildRoute(app: App, { registry: { tools }, jobs }: Gateway): void {
  app.post(
    `${TOOLS}/:id/introspect`,
    {
      config,
      schema: {
        operationId: "buildTool",
        summary: "Build a draft: install its pins and read its schemas",
        params,
        querystring: z.object({
          stream: z
            .stringbool()
            .default(false)
            .describe("Sends events: the log as `{text}`, then `{tool}` or an error"),
        }),
        response: { 200: toolDetailSchema },
      },
    },
    async (request, reply) => {
      const { caller, params, query } = request;
      const build = (job_id?: string): ReturnType<typeof tools.BuildTool> =>
        tools.BuildTool({ caller, tool: params.id, job_id }, JOB_DEADLINE);
      if (!query.stream) {
        const { tool, failure, log } = await build();
        if (failure)
          throw new ToolyardError("validation_failed", `${failure}\n\n${log.slice(-SHOWN_LOG_LENGTH)}`.trim(), { log });
        return tool;
      }

      const events = new EventStream(reply);
      const jobId = newJobId();
      let sent = 0;
      const onOutput = (text: string): void => {
        sent += text.length;
        events.send({ text });
      };
      const { workspace, id: keyId } = caller;
      using _watch = jobs.watch({ workspace, keyId, pool: choosePool(jobs.presence, workspace) }, jobId, { onOutput });
      try {
        const { tool, failure, log } = await build(jobId);
        if (log.length > sent) onOutput(log.slice(sent));
        if (failure) throw new ToolyardError("validation_failed", failure);
        events.end(JSON.stringify({ tool }));
      } catch (error) {
        events.end(JSON.stringify(reportError(request, explain(error, request))));
      }
      return reply;
    },
  );
}
