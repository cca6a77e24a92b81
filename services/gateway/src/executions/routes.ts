import {
  type CompletedEvent,
  type Execution,
  executionRequestSchema,
  executionSchema,
  parseJob,
  toExecution,
} from "@toolyard/jobs";
import { MiB } from "@toolyard/settings";
import type { FastifyReply } from "fastify";
import { z } from "zod";
import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";
import { explain, reportError } from "../http/errors.ts";
import { EventStream } from "../http/event-stream.ts";
import { pageSchema, toPage } from "../http/pages.ts";
import { Executions } from "./executions.ts";
import { labelRequest, listQuery, MAX_WAIT_SECONDS, pageQuery } from "./queries.ts";

const EXECUTIONS = "/v1/executions";
/** A page of dead letters ends early once their stored messages come to this. */
const MAX_PAGE_BYTES = 16 * MiB;
const config = { access: ["execute", "chat"] } as const;
const params = z.object({ id: z.string().max(128) });
const waitQuery = z.object({
  wait: z.coerce.number().min(0).max(MAX_WAIT_SECONDS).default(0).describe("Seconds to wait for the job's end"),
});
/** parseJob gives nothing for bad JSON, and a caller must be told what is wrong with it. */
const parseJobRequest = (text: string): unknown => parseJob(text) ?? JSON.parse(text);

export function executionRoutes(app: App, gateway: Gateway): void {
  const { history } = gateway.registry;
  const answer = (reply: FastifyReply, execution: Execution): FastifyReply =>
    reply.code(execution.finished_at ? 200 : 202).send(execution);

  app.post(
    EXECUTIONS,
    {
      config: { ...config, readJson: parseJobRequest },
      schema: {
        operationId: "createExecution",
        summary: "Send a job. The header Idempotency-Key makes sending it again harmless",
        querystring: waitQuery,
        body: executionRequestSchema,
        response: { 200: executionSchema, 202: executionSchema },
      },
    },
    async ({ id: request_id, caller, body, query, headers, exchange }, reply) => {
      const key = headers["idempotency-key"]?.toString();
      const onQueued = (id: string): void => {
        exchange.jobId = id;
        exchange.codeMayHaveRun = !key && !body.id;
        reply.raw.setHeader("location", `${EXECUTIONS}/${id}`);
      };
      const following = { waitSeconds: query.wait, signal: exchange.controller.signal, onQueued };
      return answer(
        reply,
        await new Executions(gateway, caller, exchange.account).submit({ ...body, request_id }, key, following),
      );
    },
  );

  app.get(
    EXECUTIONS,
    {
      config,
      schema: {
        operationId: "listExecutions",
        summary: "List jobs, newest first",
        querystring: listQuery,
        response: { 200: pageSchema(executionSchema) },
      },
    },
    async ({ caller, query, exchange }) => {
      const { data, has_more } = await new Executions(gateway, caller, exchange.account).list(query);
      return toPage(data, has_more);
    },
  );

  app.post(
    `${EXECUTIONS}/cancel`,
    {
      config,
      schema: {
        operationId: "cancelExecutions",
        summary: "Cancel every queued or running job that has a label",
        body: labelRequest,
        response: { 200: z.object({ ids: z.array(z.string()) }) },
      },
    },
    async ({ caller, body: { label }, exchange }) => ({
      ids: await new Executions(gateway, caller, exchange.account).cancelByLabel(label),
    }),
  );

  app.get(
    `${EXECUTIONS}/:id`,
    {
      config,
      schema: {
        operationId: "getExecution",
        summary: "Read a job",
        params,
        querystring: waitQuery,
        response: { 200: executionSchema },
      },
    },
    ({ caller, params: { id }, query, exchange }) =>
      new Executions(gateway, caller, exchange.account).get(id, {
        waitSeconds: query.wait,
        signal: exchange.controller.signal,
      }),
  );

  app.post(
    `${EXECUTIONS}/:id/cancel`,
    {
      config,
      schema: { operationId: "cancelExecution", summary: "Cancel a job", params, response: { 200: executionSchema } },
    },
    ({ caller, params: { id }, exchange }) => new Executions(gateway, caller, exchange.account).cancel(id),
  );

  app.get(
    `${EXECUTIONS}/:id/events`,
    {
      config,
      schema: {
        operationId: "followExecution",
        summary: "A job's events, to its end",
        params,
        response: {
          200: {
            description: "`started`, `output` and `completed`",
            content: { "text/event-stream": { schema: z.string() } },
          },
        },
      },
    },
    async (request, reply) => {
      let events: EventStream | undefined;
      try {
        const execution = await new Executions(gateway, request.caller, request.exchange.account).get(
          request.params.id,
          {
            waitSeconds: Number.POSITIVE_INFINITY,
            signal: request.exchange.controller.signal,
            onQueued: () => {
              events = new EventStream(reply);
            },
            onStarted: () => events?.send({ type: "started" }),
            onOutput: (text) => events?.send({ type: "output", text }),
          },
        );
        events?.send({ type: "completed", execution: { ...execution, output: undefined } });
      } catch (error) {
        if (!events) throw error;
        events.send({ type: "error", ...reportError(request, explain(error, request)) });
      }
      events?.end();
      return reply;
    },
  );

  app.get(
    "/v1/dead-letters",
    {
      config: { access: ["admin"] },
      schema: {
        operationId: "listDeadLetters",
        summary: "Jobs that were malformed or that no executor could finish, with the message as it was sent",
        querystring: pageQuery,
        response: { 200: pageSchema(executionSchema.extend({ workspace: z.string() })) },
      },
    },
    async ({ caller, query, exchange }) => {
      const { results } = gateway.jobs;
      const { records, has_more } = await history.ListExecutions({ caller, ...query, dead_letters: true });
      let [count, bytes] = [0, 0];
      for (const record of records) {
        if (bytes >= MAX_PAGE_BYTES) break;
        bytes += await results.storedBytes(record.workspace, record as CompletedEvent);
        count++;
      }
      await exchange.account?.reserve("results", bytes);
      const letters = records.slice(0, count).map(async (record) => ({
        ...toExecution(await results.withTranscript(record.workspace, record as CompletedEvent)),
        workspace: record.workspace,
      }));
      return toPage(await Promise.all(letters), has_more || count < records.length);
    },
  );
}
